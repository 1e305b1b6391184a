"""Both transports of the FPGA device, against the simulated RTL."""

import json
import platform
from contextlib import closing

import pytest
from card import LEFTOVER, Card, build_shim
from circuits import BN254_ORDER, Circuit, write_squarings
from harness import SMALL, eventually, run, snarkjs

pytestmark = pytest.mark.slow

XDMA = pytest.param("xdma0", id="xdma")
BARS = pytest.param(
    ".", id="bars", marks=pytest.mark.skipif(platform.machine() != "x86_64", reason="its stand-in is x86's")
)
FIRST_SECRET = (3**150 << 256) % BN254_ORDER


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    return run("rtl", "build").stdout.strip(), build_shim(tmp_path_factory.mktemp("shim"))


@pytest.fixture
def card(parts, tmp_path):
    with closing(Card(tmp_path / "card", *parts)) as card:
        yield card
        assert card.breaches == []


@pytest.fixture(scope="module")
def circuit(tmp_path_factory):
    """Large enough that the pool expects the card to beat one slow thread."""
    circuit = Circuit(tmp_path_factory.mktemp("circuit"))
    write_squarings(circuit, 500)
    run("setup", circuit.r1cs, circuit.key)
    return circuit


def device(daemon):
    return json.loads(daemon.run("devices", "--json").stdout)[1]


def with_card(serve, card, path, *flags):
    daemon = serve("--device", card.flag(path), *flags, env=card.environment)
    eventually(lambda: device(daemon)["state"] == "ready")
    assert not card.holds(LEFTOVER)
    return daemon


def in_process(card, path):
    return card.environment | {"PROVERD_DEVICE": card.flag(path)}


@pytest.mark.parametrize("path", [XDMA, BARS])
def test_a_card_proves_and_verifies_and_is_locked_meanwhile(serve, card, path, outputs):
    daemon, pin = with_card(serve, card, path), ["--device", "fpga", "--json"]
    ran = json.loads(daemon.run("prove", SMALL.key, SMALL.witness, *outputs, *pin).stdout)["ran"]
    assert ran == {operator: ["fpga"] for operator in ("ntt", "vector", "msm-g1", "msm-g2")}
    assert snarkjs("groth16", "verify", SMALL.key.with_name("verification_key.json"), outputs[1], outputs[0])
    verify = ["verify", SMALL.key, outputs[1], outputs[0], *pin]
    assert json.loads(daemon.run(*verify).stdout)["ran"]["pairing"] == ["fpga"]
    assert "in use" in run(*verify, env=in_process(card, path), status=3).stderr

    # The key's points are gone from the card, which the driver has to notice.
    card.reset()
    daemon.run(*verify)
    assert "reset" in daemon.events("device quarantined")[0]["fault"]


@pytest.mark.parametrize(
    ("path", "fault", "cause"),
    [
        ("xdma0", "dead", "all ones"),
        pytest.param(".", "dead", "all ones", marks=BARS.marks),
        ("xdma0", "timeout", "timed out"),
        ("xdma0", "stuck", "hung"),
    ],
)
@pytest.mark.long
def test_a_job_ends_on_the_cpu_when_its_card_fails_under_it(serve, card, circuit, outputs, path, fault, cause):
    slowly = [
        "--threads",
        "1",
        "--cpu-arithmetic",
        "portable",
        "--device-timeout",
        "15s" if fault == "stuck" else "60s",
    ]
    daemon = with_card(serve, card, path, *slowly)
    card.next_fault = fault
    daemon.run("job", "wait", job := daemon.submit(circuit.key, circuit), *outputs)
    run("verify", circuit.key, circuit.public, outputs[0])
    assert card.fault == fault and cause in daemon.events("device quarantined")[0]["fault"]
    assert "cpu" in daemon.job(job)["ran"]["msm-g1"] and daemon.job(job)["attempts"] == 1
    secret = FIRST_SECRET.to_bytes(32, "little")
    assert card.holds(secret) or fault != "timeout", "the driver cannot erase it until the card is back"

    card.fault = None
    eventually(lambda: device(daemon)["state"] == "ready")
    assert not card.holds(secret)


def test_a_wrong_or_missing_card_is_named(card, tmp_path):
    def failure(environment, status=3):
        return run("bench", "ntt", "--curve", "bn254", "--device", "fpga", env=environment, status=status).stderr

    card.fault = "other design"
    assert "version 999" in failure(in_process(card, "xdma0"))
    assert "xdma1_user: No such file" in failure(in_process(card, "xdma1"))
    assert "PROVERD_DEVICE" in failure({}, status=2)
    assert "64GiB" in failure({"PROVERD_DEVICE": "fpga:card?memory=65GiB"}, status=2)
    for name in ("resource0", "resource4"):
        (tmp_path / name).touch()
    assert "the BAR has fewer than" in failure({"PROVERD_DEVICE": f"fpga:{tmp_path}"})
