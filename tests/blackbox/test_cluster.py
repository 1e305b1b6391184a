"""Replicas that share PostgreSQL and S3."""

import json
import os
import shutil

import pytest
from cluster import KEY, Cluster
from harness import SLOWLY, SMALL, SMALL_BLS, eventually, run, snarkjs
from services import Postgres, open_folder, running

pytestmark = pytest.mark.slow

if not shutil.which("minio"):
    pytest.skip("minio is not installed", allow_module_level=True)


@pytest.fixture
def cluster(tmp_path):
    with Cluster() as cluster:
        yield cluster.open(tmp_path, *SLOWLY, "--job-lease", "3s")


def test_any_replica_answers_for_any_job(cluster, slow):
    first, second, third = cluster.replicas
    first.run("circuit", "add", "slow", slow.key)
    job = second.submit("slow", slow, "--request-id", "once")
    assert third.submit("slow", slow, "--request-id", "once") == job
    eventually(lambda: all(replica.job(job).get("phase") for replica in cluster.replicas))
    [runner] = [replica for replica in cluster.replicas if replica.metric("proverd_jobs_running")]
    next(replica for replica in cluster.replicas if replica is not runner).run("job", "cancel", job)
    assert "cancelled" in runner.run("job", "wait", job, status=2).stderr
    eventually(lambda: runner.metric("proverd_jobs_running") == 0)

    first.run("circuit", "add", "slow", SMALL_BLS.verifying_key, "--replace")
    verify = ["verify", "slow", SMALL_BLS.public, SMALL_BLS.proof]
    eventually(lambda: third.start(*verify).wait() == 0)


def test_a_replica_that_cannot_share_is_refused(cluster, tmp_path):
    def refusal(flags, env, status=2):
        ports = ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--data-dir", tmp_path / "other"]
        return run("serve", *ports, *flags, env=env, status=status).stderr

    alone = refusal(cluster.flags[:2], {})
    assert "PROVERD_WITNESS_KEY" in alone and "--artifacts" in alone
    assert "another witness key" in refusal(cluster.flags, cluster.env | {"PROVERD_WITNESS_KEY": "ab" * 32})
    said = refusal(cluster.flags, cluster.env | {"AWS_SECRET_ACCESS_KEY": "not the secret"}, status=3)
    assert "SignatureDoesNotMatch" in said and "not the secret" not in said


def test_a_damaged_cache_is_fetched_again_and_unused_files_leave_the_bucket(cluster, medium, outputs):
    cluster.flags += ["--artifact-retention", "10s"]
    cluster.replicas[0].run("circuit", "add", "c", medium.key)
    [cached] = (cluster.replicas[0].data / "cache").iterdir()
    assert cached.read_bytes() == medium.key.read_bytes()
    cached.write_bytes(cached.read_bytes()[::-1])
    cluster.restart(0)
    cluster.replicas[0].run("prove", "c", medium.witness, *outputs)
    assert cached.read_bytes() == medium.key.read_bytes()

    cluster.replicas[0].run("circuit", "add", "kept", SMALL.key)
    cluster.replicas[1].run("circuit", "remove", "c")
    cluster.postgres.sql("UPDATE uploads SET used_at = 0")
    cluster.restart(0)
    eventually(
        lambda: sum("xl.meta" in files for *_, files in os.walk(cluster.minio.bucket)) == 1 and not cached.exists()
    )


def test_a_cached_r1cs_that_rots_under_a_loaded_key_fails_no_proof(cluster, outputs):
    replica = cluster.replicas[0]
    replica.run("circuit", "add", "c", SMALL.key, "--r1cs", SMALL.r1cs)
    replica.run("prove", "c", SMALL.witness, *outputs)
    sound = SMALL.r1cs.read_bytes()
    [cached] = [file for file in (replica.data / "cache").iterdir() if file.read_bytes() == sound]
    cached.write_bytes(sound[::-1])
    replica.run("prove", "c", SMALL.witness, *outputs)
    assert snarkjs("groth16", "verify", SMALL.verifying_key, outputs[1], outputs[0])


def test_another_replica_finishes_the_validation_of_one_that_died(cluster, slow):
    first, second, _ = cluster.replicas
    adding = first.start("circuit", "add", "c", slow.key)
    eventually(lambda: cluster.postgres.sql("SELECT 1 FROM circuits"))
    first.kill()
    adding.wait()
    eventually(lambda: json.loads(second.run("circuit", "show", "c", "--json").stdout)["state"] == "ready")


def test_a_pinned_job_waits_for_a_replica_whose_device_is_ready(serve, tmp_path):
    with open_folder() as scratch, running(Postgres, scratch / "postgres", tmp_path / "postgres.log") as postgres:
        shared = ["--database-url", postgres.url, "--artifacts", f"file://{tmp_path}/files"]
        plain = serve(*shared, env=KEY)
        devices = serve(*shared, "--device", f"rtl,fpga:{tmp_path}/missing-card", env=KEY)
        stuck = devices.submit(SMALL.key, SMALL, "--device", "fpga", "--priority", "9")
        jobs = [devices.submit(SMALL.key, SMALL, "--device", kind) for kind in ["rtl", "cpu"] * 4]
        assert [json.loads(plain.run("job", "wait", job, "--json").stdout)["attempts"] for job in jobs] == [1] * 8
        assert (plain.job(stuck)["state"], plain.job(stuck)["attempts"]) == ("queued", 0)

        backlog = 'proverd_backlog_seconds{queue="jobs"}'
        eventually(lambda: plain.metric("proverd_jobs_queued") == 1 and plain.metric(backlog) == 0)
        eventually(lambda: devices.metric(backlog) > 0)
