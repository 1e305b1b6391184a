"""What each release stored opens, whole."""

import json
import shutil

import pytest
from harness import SMALL, run, snarkjs
from py_ecc import bn128
from stored import KEEP_EVERYTHING, PLONK, STORED, assert_usage_is_counted, listings, storage

pytestmark = pytest.mark.slow


def without_additions(now, then):
    """A later version may show more fields."""
    if isinstance(then, dict):
        return {name: without_additions(now[name], value) for name, value in then.items()}
    if isinstance(then, list):
        return [without_additions(*pair) for pair in zip(now, then, strict=True)]
    return now


@pytest.mark.parametrize("backend", ["sqlite", "postgres"])
@pytest.mark.parametrize("version", sorted(folder.name for folder in STORED.iterdir()))
def test_circuits_jobs_tokens_and_tenants_are_all_there(serve, outputs, version, backend):
    kept = STORED / version / backend
    contents = json.loads((kept / "contents.json").read_text())
    jobs = contents["jobs"]
    with storage(backend) as (data, env, postgres):
        shutil.copytree(kept / "data", data)
        if postgres:
            postgres.sql((kept / "database.sql").read_text())
        env |= {"PROVERD_TOKEN": contents["token"]}
        daemon = serve("--auth", "tokens", *KEEP_EVERYTHING, data=data, env=env)
        assert without_additions(listings(daemon, env), contents["listings"]) == contents["listings"]
        assert_usage_is_counted(data, postgres)
        assert "token" in daemon.run("job", "list", env={"PROVERD_TOKEN": contents["revoked"]}, status=2).stderr
        daemon.run("verify", "plonk", PLONK / "public.json", PLONK / "proof.json", env=env)
        again = ["prove", "groth16", SMALL.witness, "--detach", "--request-id", "once", "--device", "cpu"]
        assert daemon.run(*again, env=env).stdout.strip() == jobs["proved"]
        doubled = "".join(f"{int(coordinate):064x}" for coordinate in bn128.double(bn128.G1))
        assert doubled in daemon.run("job", "wait", jobs["summed"], env=env).stdout
        daemon.kill()

        # The queued job is pinned to this device, and its witness is sealed.
        run("rtl", "build")
        daemon = serve("--device", "rtl", *KEEP_EVERYTHING, data=data, env=env)
        for job in ("proved", "queued"):
            daemon.run("job", "wait", jobs[job], *outputs)
            assert snarkjs("groth16", "verify", SMALL.verifying_key, outputs[1], outputs[0])
            assert json.loads(outputs[1].read_text()) == json.loads(SMALL.public.read_text())
        assert_usage_is_counted(data, postgres)
        daemon.kill()
