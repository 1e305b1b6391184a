"""Stored files that rot or vanish, a bucket that fails, and a witness key that is lost."""

import hashlib
import json
import re
import shutil
from contextlib import closing

import pytest
from bucket import FaultyBucket
from harness import ROOT, SMALL, eventually, run, snarkjs
from services import Minio, running
from stored import storage

pytestmark = pytest.mark.slow

GNARK = json.loads((ROOT / "tests/fixtures/gnark.json").read_text())[0]
ANY_PORTS = ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
# With one attempt, a job would fail at the first fault that is held against it.
ONE_ATTEMPT = ["--job-attempts", "1"]
needs_minio = pytest.mark.skipif(not shutil.which("minio"), reason="minio is not installed")


def pause_jobs(daemon, is_paused, env=None):
    run(
        "tenant", "set", "default", "--max-running-jobs", 0 if is_paused else "none", "--data-dir", daemon.data, env=env
    )


def paused(serve, tmp_path, *flags, env=None):
    run("tenant", "set", "default", "--max-running-jobs", 0, "--data-dir", tmp_path / "data", env=env)
    return serve(*flags, env=env)


def stored_copy(daemon, file):
    [copy] = [path for path in daemon.stored_files() if path.read_bytes() == file.read_bytes()]
    return copy


def flip(path, place, mask=1):
    data = bytearray(path.read_bytes())
    data[place] ^= mask
    path.write_bytes(data)


def shown(daemon, name):
    return json.loads(daemon.run("circuit", "show", name, "--json").stdout)


def is_waiting(daemon, job):
    """Whether the job has been tried and put off more often than it has attempts."""
    state = daemon.job(job)
    assert state["state"] in ("queued", "running"), state
    return state["attempts"] >= 2


def test_a_flipped_sign_in_a_key_gives_no_verdict_until_the_key_is_sent_again(serve, tmp_path):
    key, public, proof = files = [tmp_path / name for name in ("key", "public", "proof")]
    for file in files:
        file.write_bytes(bytes.fromhex(GNARK[file.name]))
    add = ["circuit", "add", "g", key, "--format", "gnark", "--curve", "bn254"]
    daemon = serve()
    daemon.run(*add)
    daemon.kill()
    # The sign of the first signal's K point: the key is still well formed, and now stands for another statement.
    flip(stored_copy(daemon, key), 3 * 32 + 3 * 64 + 4 + 32, 0x40)

    daemon = serve()
    said = daemon.run("verify", "g", public, proof, status=3).stderr
    assert "key of the circuit g" in said and hashlib.sha256(key.read_bytes()).hexdigest() in said
    assert (shown(daemon, "g")["state"], shown(daemon, "g")["reason"]) == ("damaged", "STORAGE_FAULT")
    assert "damaged" in daemon.run("circuit", "list").stdout
    daemon.run(*add)
    assert shown(daemon, "g")["state"] == "ready"
    daemon.run("verify", "g", public, proof)


@pytest.fixture(scope="module")
def wasm(factors):
    return factors.wasm


@pytest.mark.parametrize("role", ["key", "r1cs", "wasm"])
def test_jobs_wait_for_a_damaged_file(serve, tmp_path, outputs, wasm, role):
    add = ["circuit", "add", "c", SMALL.key, "--r1cs", SMALL.r1cs, "--wasm", wasm]
    daemon = paused(serve, tmp_path, *ONE_ATTEMPT)
    daemon.run(*add)
    job = daemon.run("prove", "c", ROOT / "tests/fixtures/input.json", "--detach").stdout.strip()
    daemon.kill()
    copy = stored_copy(daemon, {"key": SMALL.key, "r1cs": SMALL.r1cs, "wasm": wasm}[role])
    copy.unlink() if role == "r1cs" else flip(copy, -100)
    pause_jobs(daemon, False)

    daemon = serve(*ONE_ATTEMPT)
    eventually(lambda: is_waiting(daemon, job))
    assert f"the {role} of the circuit c" in shown(daemon, "c")["message"]
    daemon.run(*add, "--replace")
    daemon.run("job", "wait", job, *outputs)
    assert snarkjs("groth16", "verify", SMALL.verifying_key, outputs[1], outputs[0])


def test_adding_a_key_again_mends_damage_that_nothing_has_met_yet(daemon):
    daemon.run("circuit", "add", "c", SMALL.key)
    flip(stored_copy(daemon, SMALL.key), 1000)
    daemon.run("circuit", "add", "c", SMALL.key, "--replace")
    assert [path.read_bytes() for path in daemon.stored_files()] == [SMALL.key.read_bytes()]


def test_a_damaged_witness_fails_its_own_job(serve, tmp_path):
    daemon = paused(serve, tmp_path, *ONE_ATTEMPT)
    daemon.run("circuit", "add", "c", SMALL.key)
    job = daemon.submit("c", SMALL)
    [sealed] = set(daemon.stored_files()) - {stored_copy(daemon, SMALL.key)}
    flip(sealed, 50)
    pause_jobs(daemon, False)
    assert "witness is damaged" in daemon.run("job", "wait", job, status=3).stderr


def test_jobs_wait_for_a_disk_that_is_away_while_their_key_is_in_memory(serve, tmp_path, outputs):
    daemon = paused(serve, tmp_path, "--job-attempts", "2")
    daemon.run("circuit", "add", "c", SMALL.key)
    job = daemon.submit("c", SMALL)
    folder = daemon.data / "artifacts"
    folder.rename(tmp_path / "away")
    folder.mkdir()
    pause_jobs(daemon, False)
    eventually(lambda: is_waiting(daemon, job) and daemon.job(job)["attempts"] >= 3)
    (tmp_path / "away").replace(folder)
    daemon.run("job", "wait", job, *outputs)


@pytest.fixture
def bucket(tmp_path):
    with running(Minio, tmp_path / "minio", tmp_path / "minio.log") as minio, closing(FaultyBucket(minio)) as faulty:
        yield faulty


@needs_minio
def test_jobs_wait_for_a_bucket_that_lists_but_does_not_read(serve, tmp_path, outputs, bucket):
    daemon = paused(serve, tmp_path, *ONE_ATTEMPT, env=bucket.client)
    daemon.run("circuit", "add", "c", SMALL.key)
    job = daemon.submit("c", SMALL)
    bucket.fault = lambda method, path: 503 if method == "GET" and "list-type" not in path else None
    pause_jobs(daemon, False)
    eventually(lambda: is_waiting(daemon, job))
    assert shown(daemon, "c")["state"] == "ready"

    said = daemon.run("circuit", "add", "c", SMALL.key, status=3).stderr
    assert "storage" in said and not any(word in said for word in (bucket.address, "kept"))
    assert bucket.address in daemon.log.read_text()
    bucket.fault = lambda method, path: None
    daemon.run("job", "wait", job, *outputs)


@needs_minio
def test_a_write_that_met_a_conflict_is_repeated_and_never_taken_for_done(serve, outputs, bucket):
    daemon = serve(*ONE_ATTEMPT, env=bucket.client)
    daemon.run("circuit", "add", "c", SMALL.key)
    bucket.fault = lambda method, path: 409 if method == "PUT" and bucket.failed < 2 else None
    daemon.run("job", "wait", daemon.submit("c", SMALL), *outputs)
    assert bucket.failed == 2

    bucket.fault = lambda method, path: 409 if method == "PUT" else None
    daemon.run("prove", "c", SMALL.witness, "--detach", status=3)
    assert len(json.loads(daemon.run("job", "list", "--json").stdout)) == 1


@pytest.mark.parametrize("backend", ["sqlite", "postgres"])
def test_the_refusal_for_a_lost_witness_key_names_a_way_that_fails_just_its_jobs(serve, outputs, backend):
    with storage(backend) as (data, env, _):
        lost, kept = "a" * 64, "b" * 64
        run("tenant", "set", "default", "--max-running-jobs", 0, "--data-dir", data, env=env)
        jobs = []
        for keys in (lost, f"{kept},{lost}"):
            daemon = serve(data=data, env=env | {"PROVERD_WITNESS_KEY": keys})
            daemon.run("circuit", "add", "c", SMALL.key)
            jobs.append(daemon.submit("c", SMALL))
            daemon.kill()

        env |= {"PROVERD_WITNESS_KEY": kept}
        refusal = run("serve", *ANY_PORTS, "--data-dir", data, env=env, status=2).stderr
        command = re.search("`proverd (.*?)`", refusal)[1].split()
        assert json.loads(run(*command, "--data-dir", data, "--json", env=env).stdout)["failed_jobs"] == jobs[:1]
        pause_jobs(daemon, False, env)
        daemon = serve(data=data, env=env)
        assert (daemon.job(jobs[0])["state"], daemon.job(jobs[0])["reason"]) == ("failed", "WITNESS_LOST")
        daemon.run("job", "wait", jobs[1], *outputs)
        daemon.kill()
