"""Remote workers: what they are given, and what happens when they fail."""

import json
from contextlib import closing

import pytest
from harness import SLOWLY, SMALL, eventually, run
from workers import TOKEN, Unreliable, Worker

pytestmark = pytest.mark.slow


@pytest.fixture
def worker(tmp_path):
    with closing(Worker(tmp_path)) as worker:
        yield worker


@pytest.fixture
def stand_in(worker):
    with closing(Unreliable(worker)) as stand_in:
        yield stand_in


def remote(daemon):
    return json.loads(daemon.run("devices", "--json").stdout)[1]


def with_remote(serve, device, flags, *more):
    daemon = serve(*SLOWLY, "--device", f"remote:{device.address}{flags}", *more, env=TOKEN)
    eventually(lambda: remote(daemon)["state"] == "ready")
    return daemon


def done_remotely(daemon):
    return daemon.metric('proverd_device_programs_total{device="remote-0",outcome="done"}')


def proves(daemon, circuit, outputs):
    daemon.run("prove", circuit.key, circuit.witness, *outputs)
    run("verify", circuit.key, circuit.public, outputs[0])


@pytest.mark.parametrize("flags", ["", "?secrets", "?trusted"])
def test_a_worker_gets_only_what_its_flags_allow(serve, stand_in, medium, outputs, tmp_path, flags):
    daemon = with_remote(serve, stand_in, flags)
    counts = [stand_in.programs]
    proves(daemon, medium, outputs)
    counts.append(stand_in.programs)
    (tmp_path / "terms").write_text(f"{1:064x}{2:064x}{7:064x}" * 20_000)
    words = ["msm", "--curve", "bn254", "--group", "g1", tmp_path / "terms"]
    assert daemon.run(*words).stdout == run(*words).stdout
    assert (counts[1] > counts[0], stand_in.programs > counts[1]) == (flags == "?secrets", flags == "?trusted")


@pytest.mark.parametrize(("conduct", "fault"), [("lies", "wrong result"), ("hangs", "hung")])
def test_a_bad_worker_is_quarantined_and_returns(serve, stand_in, medium, outputs, conduct, fault):
    daemon = with_remote(serve, stand_in, "?secrets", "--device-timeout", "2s")
    stand_in.conduct = conduct
    proves(daemon, medium, outputs)
    assert remote(daemon)["state"] == "quarantined" and fault in daemon.events("device quarantined")[0]["fault"]
    assert daemon.metric('proverd_device_state{device="remote-0",state="quarantined"}') == 1
    stand_in.conduct = "honest"
    eventually(lambda: remote(daemon)["state"] == "ready")


def test_a_bad_witness_is_not_blamed_on_the_worker(serve, worker, medium, outputs, tmp_path):
    daemon, witness = with_remote(serve, worker, "?secrets"), bytearray(medium.witness.read_bytes())
    witness[-320] ^= 1
    (tmp_path / "bad.wtns").write_bytes(witness)
    assert "witness" in daemon.run("prove", medium.key, tmp_path / "bad.wtns", *outputs, status=2).stderr
    assert done_remotely(daemon) > 0 and not daemon.events("device quarantined")


def test_a_worker_can_restart_or_be_drained(serve, worker, slow, outputs, tmp_path):
    daemon = with_remote(serve, worker, "?secrets")
    proves(daemon, slow, outputs)
    worker.close()
    with closing(Worker(tmp_path, listen=worker.address)):
        before = done_remotely(daemon)
        eventually(lambda: proves(daemon, slow, outputs) or done_remotely(daemon) > before)
        assert "draining" in daemon.run("devices", "--drain", "remote-0").stdout
        before = done_remotely(daemon)
        proves(daemon, slow, outputs)
        assert done_remotely(daemon) == before
        assert "draining" not in daemon.run("devices", "--resume", "remote-0").stdout


def test_a_worker_serves_only_callers_that_it_knows(serve, worker, outputs):
    assert "PROVERD_WORKER_TOKEN" in run("worker", "--listen", "127.0.0.1:0", status=2).stderr
    daemon = serve("--device", f"remote:{worker.address}?secrets", env={"PROVERD_WORKER_TOKEN": "x" * 32})
    assert "token" in eventually(lambda: daemon.events("device failed its self-test"))[0]["fault"]
    proves(daemon, SMALL, outputs)
    # Refused while the settings are checked, so this name is never looked up.
    assert "https" in run("serve", "--device", "remote:worker.invalid:1?secrets", env=TOKEN, status=2).stderr
