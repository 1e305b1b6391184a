"""The simulated processor as a device of the pool."""

import json
import os
import signal
import struct
from contextlib import closing
from pathlib import Path

import pytest
from circuits import BN254_ORDER, Circuit, write_squarings
from harness import SMALL, SMALL_BLS, children, eventually, is_running, run, snarkjs
from workers import TOKEN, Worker

pytestmark = pytest.mark.slow

ALL_ON_RTL = {operator: ["rtl"] for operator in ("ntt", "vector", "msm-g1", "msm-g2")}


@pytest.fixture(scope="module", autouse=True)
def simulator():
    return run("rtl", "build").stdout.strip()


def rtl_state(daemon):
    return json.loads(daemon.run("devices", "--json").stdout)[1]["state"]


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
    [first] = children(daemon.process.pid)
    os.kill(first, signal.SIGKILL)
    daemon.run("job", "wait", daemon.submit(SMALL.key, SMALL, "--device", "rtl"), *outputs)
    assert "SIGKILL" in daemon.events("device quarantined")[0]["fault"]
    run("verify", SMALL.key, SMALL.public, outputs[0])

    [second] = children(daemon.process.pid)
    daemon.kill()
    eventually(lambda: not is_running(second))


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """Its values are full-width, and more than any queue in the RTL holds."""
    circuit = Circuit(tmp_path_factory.mktemp("wide"))
    write_squarings(circuit, 200)
    run("setup", circuit.r1cs, circuit.key)
    return circuit


@pytest.mark.long
def test_a_call_outlives_a_crash_in_the_middle_of_its_proof(serve, wide, outputs):
    daemon = serve("--device", "rtl")
    eventually(lambda: rtl_state(daemon) == "ready")
    client = daemon.start("prove", wide.key, wide.witness, *outputs, "--device", "rtl")
    eventually(lambda: json.loads(daemon.run("devices", "--json").stdout)[1]["programs"] > 1)
    os.kill(children(daemon.process.pid)[0], signal.SIGKILL)
    assert client.wait(timeout=300) == 0 and len(daemon.events("device quarantined")) == 1
    run("verify", wide.key, wide.public, outputs[0])


def writable_memory(pid):
    """Without the pages that were never touched, which are most of the simulated memory."""
    page, found = os.sysconf("SC_PAGE_SIZE"), bytearray()
    with open(f"/proc/{pid}/mem", "rb", 0) as memory, open(f"/proc/{pid}/pagemap", "rb") as pages:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            span, rights = line.split()[:2]
            first, end = (int(address, 16) // page for address in span.split("-"))
            if "w" in rights:
                pages.seek(8 * first)
                for index, (entry,) in enumerate(struct.iter_unpack("Q", pages.read(8 * (end - first))), first):
                    found += os.pread(memory.fileno(), page, index * page) if entry >> 62 else b""
    return found


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may read the memory of a process that cannot be dumped")
def test_no_value_of_a_witness_stays_in_the_simulator(serve, wide, outputs):
    daemon = serve("--device", "rtl")
    daemon.run("prove", wide.key, wide.witness, *outputs, "--device", "rtl")
    memory = writable_memory(children(daemon.process.pid)[0])
    some_point = wide.key.read_bytes()[-4096:][:16]
    assert len(set(some_point)) > 8 and some_point in memory, "the key stays, so the search can find things"
    values = [pow(3**150, 2**step, BN254_ORDER) for step in range(200)]
    forms = [form.to_bytes(32, "little") for value in values for form in (value, (value << 256) % BN254_ORDER)]
    assert sum(form[8:24] in memory for form in forms) == 0


@pytest.mark.long
def test_padded_proofs_of_unlike_witnesses_take_the_same_cycles(serve, outputs, tmp_path):
    (tmp_path / "config").write_text('device = ["rtl"]\ncountermeasures = ["pad-msm", "blind-pairings"]')
    daemon = serve("--config", tmp_path / "config")
    circuit, witnesses = Circuit(tmp_path), []
    for secret in (1, 3**150):
        write_squarings(circuit, 4, secret)
        witnesses.append(circuit.witness.rename(tmp_path / f"{secret}.wtns"))
    run("setup", circuit.r1cs, circuit.key)

    def clocks(command):
        reports = (command("prove", circuit.key, each, *outputs, "--device", "rtl", "--json") for each in witnesses)
        return [{name: each["cycles"] for name, each in json.loads(done.stdout)["clock"].items()} for done in reports]

    plain, padded = clocks(run), clocks(daemon.run)
    assert plain[0] != plain[1] and padded[0] == padded[1]


def test_countermeasures_that_would_do_nothing_are_refused():
    for command in ("serve", "worker"):
        assert "needs an rtl or fpga" in run(command, "--countermeasures", "pad-msm", env=TOKEN, status=2).stderr
    assert "blind-pairings" in run("serve", "--device", "rtl", "--countermeasures", "all", status=2).stderr


@pytest.mark.long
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


def test_an_msm_and_a_verification_run_on_the_rtl(tmp_path):
    (tmp_path / "terms").write_text(f"{1:064x}{2:064x}{7:064x}" * 3)
    words = ["msm", "--curve", "bn254", "--group", "g1", tmp_path / "terms", "--json"]
    on_rtl = json.loads(run(*words, "--device", "rtl").stdout)
    assert on_rtl["ran"] == {"msm-g1": ["rtl"]} and on_rtl["result"] == json.loads(run(*words).stdout)["result"]
    verified = run("verify", SMALL.key, SMALL.public, SMALL.key.with_name("proof.json"), "--device", "rtl", "--json")
    assert json.loads(verified.stdout)["ran"]["pairing"] == ["rtl"]


def test_a_batch_gets_the_verdicts_that_the_cpu_gives(tmp_path):
    proof, public = (json.loads(path.read_text()) for path in (SMALL.key.with_name("proof.json"), SMALL.public))
    lines = [{"proof": proof, "public": [public[0], str(int(public[1]) + wrong)]} for wrong in (0, 0, 1, 0)]
    (tmp_path / "proofs").write_text("\n".join(map(json.dumps, lines)))
    words = ["verify-batch", SMALL.key, tmp_path / "proofs"]
    verdicts = run(*words, "--device", "rtl", status=1).stdout
    assert verdicts == run(*words, status=1).stdout and verdicts.count("invalid") == 1


def test_the_compilers_report_is_what_the_rtl_takes():
    def schedule(*flags):
        return json.loads(run("rtl", "schedule", "--curve", "bls12-381", "--json", *flags).stdout)

    report = schedule("--listing")
    counted = json.loads(run("bench", "pairing", "--curve", "bls12-381", "--device", "rtl", "--json").stdout)["cycles"]
    # The pool adds a pair to each product, so the RTL has multiplied two.
    one_more_pair = (report["product_of_16_cycles"] - report["pairing_cycles"]) / 15
    assert 0.9 * counted < report["pairing_cycles"] + one_more_pair < counted <= 55_900
    assert all(len(each["listing"].splitlines()) == each["instructions"] for each in report["routines"])
    for worse in (["--no-forwarding"], ["--trials", "1"], ["--multiplier", "36"], ["--adder", "5"]):
        assert schedule(*worse)["pairing_cycles"] > report["pairing_cycles"]
    assert "--curve" in run("rtl", "schedule", status=2).stderr


def test_bench_reports_cycles():
    result = json.loads(run("bench", "ntt", "--curve", "bn254", "--log-n", "12", "--device", "rtl", "--json").stdout)
    butterflies = 12 << 11
    assert result["checked"] and butterflies / 8 < result["cycles"] < butterflies / 2


def test_a_missing_simulator_or_verilator_is_named(tmp_path, outputs):
    empty = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    refused = run("prove", SMALL.key, SMALL.witness, *outputs, "--device", "rtl", env=empty, status=2)
    assert "proverd rtl build" in refused.stderr
    assert "Verilator" in run("rtl", "build", env=empty | {"PATH": str(tmp_path)}, status=2).stderr


def test_a_damaged_simulator_is_named_and_not_taken_for_built(simulator, tmp_path, outputs):
    damaged, cache = tmp_path / "proverd" / Path(simulator).name, {"XDG_CACHE_HOME": str(tmp_path)}
    damaged.parent.mkdir()
    damaged.touch()
    failed = run("prove", SMALL.key, SMALL.witness, *outputs, "--device", "rtl", env=cache, status=3)
    assert "the simulator did not start" in failed.stderr
    assert "Verilator" in run("rtl", "build", env=cache | {"PATH": str(tmp_path)}, status=2).stderr
