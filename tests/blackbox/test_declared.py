"""Circuits that the config file declares."""

import hashlib
import json
import re
import shutil
import threading
from contextlib import closing

import pytest
from bucket import FaultyBucket
from harness import ROOT, SMALL, SMALL_BLS, eventually, run
from services import Minio, running
from test_database import probes
from test_http import INPUTS, PUBLIC
from test_rollups import FOLDER, OTHER, receipt
from test_security import issue
from web import Web


def digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def file(path, sha256=None):
    return f"{{ from = {json.dumps(str(path))}, sha256 = '{sha256 or digest(path)}' }}"


@pytest.fixture
def config(tmp_path):
    def write(*tables):
        (tmp_path / "proverd.toml").write_text("".join(f"[[circuit]]\n{table}\n" for table in tables))
        return ["--config", tmp_path / "proverd.toml"]

    return write


def ready(daemon):
    eventually(lambda: daemon.get("/readyz")[0] == 200)
    return daemon


def test_a_start_binds_each_name_to_exactly_its_files(serve, config, factors, tmp_path):
    key = tmp_path / "a key #1, 100%.zkey"
    shutil.copy(SMALL.key, key)
    first = config(f"name = 'c'\nkey = {file(key)}\nwasm = {file(factors.wasm)}\nr1cs = {file(SMALL.r1cs)}")
    daemon = ready(serve(*first))
    assert Web(daemon).prove("c", INPUTS).body["public"] == PUBLIC
    assert [line["by"] for line in daemon.events("circuit added")] == ["the config file"]
    daemon.kill()

    [stored] = [path for path in daemon.stored_files() if path.read_bytes() == key.read_bytes()]
    stored.write_bytes(bytes(stored.stat().st_size))
    daemon = ready(serve(*first))
    daemon.run("verify", "c", SMALL.public, SMALL.proof)
    daemon.kill()

    key.unlink()
    daemon = ready(serve(*first))
    assert not daemon.events("circuit replaced") and Web(daemon).prove("c", INPUTS).status == 200
    daemon.kill()

    daemon = ready(serve(*config(f"name = 'c'\nkey = {file(SMALL_BLS.key)}")))
    shown = json.loads(daemon.run("circuit", "show", "c", "--json").stdout)
    assert shown["curve"] == "bls12-381" and "wasm_sha256" not in shown and "r1cs_sha256" not in shown
    daemon.run("verify", f"c@{digest(SMALL.key)}", SMALL.public, SMALL.proof)


def test_a_table_has_a_tenant_and_the_flags_of_its_key(serve, config):
    key = f"name = 'c'\nkey = {file(FOLDER / 'sp1-groth16-v5/vk.bin')}\nformat = 'sp1'"
    daemon = ready(
        serve("--auth", "tokens", *config(f"{key}\ntenant = 'a'", f"{key}\ntenant = 'b'\nprogram = '{OTHER}'"))
    )
    body = receipt("sp1-groth16-v5").read_bytes()
    answers = [Web(daemon, issue(daemon, tenant, "verify")).verify("c", body).failure for tenant in "abc"]
    assert answers == [(200, None), (400, "NOT_TRUSTED"), (404, "NOT_FOUND")]


def test_a_bad_declaration_stops_the_start_and_changes_nothing(serve, config, tmp_path):
    good = f"name = 'c'\nkey = {file(SMALL.key)}"
    daemon = ready(serve(*config(good)))
    daemon.kill()
    unknown = "0" * 64
    for tables, cause in [
        ([f"name = 'c'\nkey = {file(SMALL_BLS.key, unknown)}"], f"{SMALL_BLS.key} does not have the SHA-256"),
        ([f"name = 'c'\nkey = {file(tmp_path / 'absent', unknown)}"], "absent cannot be read"),
        ([f"name = 'c'\nkey = {file(SMALL.witness)}"], "the declared circuit c cannot be used"),
        ([f"{good}\nr1cs = {file(SMALL_BLS.r1cs)}"], "the declared circuit c cannot be used"),
        ([f"name = 'c'\nkey = '{SMALL.key}'"], "sha256 = DIGEST"),
        ([f"name = 'c'\nkey = {file('https://example/key', unknown)}"], "s3://BUCKET/KEY"),
        ([f"{good}\nwams = 1"], "unknown field `wams`"),
        ([f"{good}\nformat = 'halo2'"], '"halo2" is no format'),
        ([f"{good}\nprogram = ''"], "program is empty"),
        ([f"name = 'c'\nkey = {file(SMALL_BLS.key)}", f"name = 'd'\nkey = {file(SMALL.r1cs)}"], "circuit d cannot"),
        ([good, good], "declared twice"),
    ]:
        ports = ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
        assert cause in run("serve", *ports, "--data-dir", daemon.data, *config(*tables), status=2).stderr
    serve().run("verify", "c", SMALL.public, SMALL.proof)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("minio"), reason="minio is not installed")
def test_the_example_of_the_manual_waits_for_its_bucket_and_is_not_ready_meanwhile(serve, factors, tmp_path):
    with running(Minio, tmp_path / "minio", tmp_path / "minio.log") as minio, closing(FaultyBucket(minio)) as bucket:
        # Another daemon puts the key in the bucket, as a single object.
        other = serve("--artifacts", "s3://proverd/elsewhere", env=bucket.client, data=tmp_path / "other")
        written = []
        bucket.fault = lambda method, path: written.append(path) if method == "PUT" else None
        other.run("circuit", "add", "c", SMALL.key)
        [key] = written
        is_back = threading.Event()
        bucket.fault = lambda _, path: 503 if path == key and not is_back.is_set() else None

        text = re.search(r"```toml\n(\[\[circuit.*?)```", (ROOT / "docs/operations.md").read_text(), re.DOTALL)[1]
        text = text.replace("/circuits/transfer.zkey", key).replace("KEY_DIGEST", digest(SMALL.key))
        text = text.replace("/etc/circuits/transfer.wasm", str(factors.wasm)).replace(
            "WASM_DIGEST", digest(factors.wasm)
        )
        (tmp_path / "proverd.toml").write_text(text)
        daemon = serve("--config", tmp_path / "proverd.toml", env=bucket.client)
        eventually(lambda: daemon.events("a declared circuit must wait"))
        assert probes(daemon) == (
            "loading circuits",
            (503, "loading circuits\n"),
            "NOT_SERVING",
            1,
            ["loading circuits"],
        )
        assert Web(daemon).prove("transfer", INPUTS).failure == (429, "OVERLOADED")
        is_back.set()
        eventually(lambda: probes(daemon)[1:3] == ((200, "ready\n"), "SERVING"))
        assert Web(daemon).prove("transfer", INPUTS).body["public"] == PUBLIC
