"""The simulated processor as a device of the pool."""

import json
import os
import signal
from contextlib import closing
from pathlib import Path

import pytest
from harness import SMALL, SMALL_BLS, eventually, run, snarkjs
from workers import TOKEN, Worker

ALL_ON_RTL = {operator: ["rtl"] for operator in ("ntt", "vector", "msm-g1", "msm-g2")}


@pytest.fixture(scope="module", autouse=True)
def simulator():
    return run("rtl", "build").stdout.strip()


def rtl_state(daemon):
    return json.loads(daemon.run("devices", "--json").stdout)[1]["state"]


def simulators_of(daemon):
    tasks = Path(f"/proc/{daemon.process.pid}/task").glob("*/children")
    return [int(pid) for children in tasks for pid in children.read_text().split()]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("circuit", [SMALL, SMALL_BLS], ids=["bn254", "bls12-381"])
def test_the_rtl_makes_a_proof_that_snarkjs_accepts(circuit, outputs):
    result = json.loads(run("prove", circuit.key, circuit.witness, *outputs, "--device", "rtl", "--json").stdout)
    assert result["ran"] == ALL_ON_RTL and result["clock"].keys() == ALL_ON_RTL.keys()
    assert snarkjs("groth16", "verify", circuit.key.with_name("verification_key.json"), outputs[1], outputs[0])


def test_a_job_and_the_metrics_count_the_same_cycles(serve, outputs):
    daemon = serve("--device", "rtl")
    unpinned = json.loads(daemon.run("prove", SMALL.key, SMALL.witness, *outputs, "--json").stdout)
    assert unpinned["ran"]["msm-g1"] == ["cpu"] and "clock" not in unpinned
    job = daemon.submit(SMALL.key, SMALL, "--device", "rtl")
    daemon.run("job", "wait", job, *outputs)
    clock = daemon.job(job)["clock"]
    for operator in ALL_ON_RTL:
        counted = daemon.metric(f'proverd_device_cycles_total{{device="rtl-0",operator="{operator}"}}')
        assert clock[operator]["cycles"] == counted > 0 and 0 < clock[operator]["utilisation"] < 1
    shares = [daemon.metric(f'proverd_device_pe_cycles_total{{device="rtl-0",state="{s}"}}') for s in ("busy", "idle")]
    assert sum(shares) == 12 * sum(counts["cycles"] for counts in clock.values())


def test_a_killed_simulator_is_quarantined_and_the_job_runs_on_a_new_one(serve, outputs):
    daemon = serve("--device", "rtl")
    eventually(lambda: rtl_state(daemon) == "ready")
    [first] = simulators_of(daemon)
    os.kill(first, signal.SIGKILL)
    daemon.run("job", "wait", daemon.submit(SMALL.key, SMALL, "--device", "rtl"), *outputs)
    assert "SIGKILL" in daemon.events("device quarantined")[0]["fault"]
    run("verify", SMALL.key, SMALL.public, outputs[0])

    [second] = simulators_of(daemon)
    daemon.kill()
    eventually(lambda: not is_running(second))


def test_a_cancelled_job_frees_the_simulator(serve, slow, outputs):
    daemon = serve("--device", "rtl")
    eventually(lambda: rtl_state(daemon) == "ready")
    job = daemon.submit(slow.key, slow, "--device", "rtl")
    eventually(lambda: daemon.job(job).get("phase") == "compute")
    daemon.run("job", "cancel", job)
    daemon.run("prove", SMALL.key, SMALL.witness, *outputs, "--device", "rtl")
    assert not daemon.events("device quarantined")


def test_a_worker_can_serve_the_rtl(serve, outputs, tmp_path):
    with closing(Worker(tmp_path, "--device", "rtl")) as worker:
        daemon = serve("--device", f"remote:{worker.address}?secrets", env=TOKEN)
        proved = daemon.run("prove", SMALL.key, SMALL.witness, *outputs, "--device", "rtl", "--json")
    result = json.loads(proved.stdout)
    assert result["ran"] == ALL_ON_RTL and result["clock"]["ntt"]["cycles"] > 0


def test_only_what_the_rtl_lacks_runs_on_the_cpu(tmp_path):
    (tmp_path / "terms").write_text(f"{1:064x}{2:064x}{7:064x}" * 3)
    words = ["msm", "--curve", "bn254", "--group", "g1", tmp_path / "terms", "--json"]
    on_rtl = json.loads(run(*words, "--device", "rtl").stdout)
    assert on_rtl["ran"] == {"msm-g1": ["rtl"]} and on_rtl["result"] == json.loads(run(*words).stdout)["result"]
    verified = run("verify", SMALL.key, SMALL.public, SMALL.key.with_name("proof.json"), "--device", "rtl", "--json")
    assert json.loads(verified.stdout)["ran"]["pairing"] == ["cpu"]


def test_bench_reports_cycles():
    result = json.loads(run("bench", "ntt", "--curve", "bn254", "--log-n", "12", "--device", "rtl", "--json").stdout)
    butterflies = 12 << 11
    assert result["checked"] and butterflies / 8 < result["cycles"] < butterflies / 2


def test_a_missing_simulator_or_verilator_is_named(tmp_path, outputs):
    empty = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    refused = run("prove", SMALL.key, SMALL.witness, *outputs, "--device", "rtl", env=empty, status=2)
    assert "proverd rtl build" in refused.stderr
    assert "Verilator" in run("rtl", "build", env=empty | {"PATH": str(tmp_path)}, status=2).stderr
