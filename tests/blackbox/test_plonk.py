"""PLONK from end to end, with snarkjs making the keys and judging the proofs."""

import json
import subprocess
from contextlib import closing

import pytest
from circuits import Circuit
from harness import ROOT, SLOWLY, SMALL, SMALL_BLS, circom, eventually, run, snarkjs
from workers import TOKEN, Unreliable, Worker

pytestmark = pytest.mark.slow

GNARK = ROOT / "tests/fixtures/gnark-plonk"

# Its sums need additions, and additions of additions.
MIXER = """pragma circom 2.0.0;
template Mixer(n) {
    signal input seed; signal input salt[3]; signal output last; signal s[n];
    for (var i = 0; i < n; i++) {
        var before = i == 0 ? seed : s[i - 1];
        s[i] <== (before + 3 * salt[0] - salt[1] + i * salt[2] + 7) * (before - i);
    }
    last <== s[n - 1];
}
component main {public [salt]} = Mixer(600);"""

NOTHING_PUBLIC = """pragma circom 2.0.0;
template Inverse() { signal input x; signal y; y <-- 1 / x; x * y === 1; }
component main = Inverse();"""


def ceremony(folder, power, is_contributed):
    first, second, final = (folder / f"{step}.ptau" for step in range(3))
    assert snarkjs("powersoftau", "new", "bn128", str(power), first)
    assert snarkjs("powersoftau", "contribute", first, second, "-e=throwaway")
    assert snarkjs("powersoftau", "prepare", "phase2", second if is_contributed else first, final)
    return final


def set_up(circuit, ptau, inputs):
    assert snarkjs("plonk", "setup", circuit.r1cs, ptau, circuit.key)
    assert snarkjs("zkey", "export", "verificationkey", circuit.key, circuit.verifying_key)
    (circuit.folder / "input.json").write_text(json.dumps(inputs))
    assert snarkjs("wtns", "calculate", circuit.wasm, circuit.folder / "input.json", circuit.witness)
    return circuit


@pytest.fixture(scope="module")
def mixer(tmp_path_factory):
    """It has more rows than one task of the host takes."""
    folder = tmp_path_factory.mktemp("mixer")
    subprocess.run(["node", ROOT / "tests/blackbox/ptau.cjs", "12", folder / "known.ptau"], check=True, timeout=300)
    return set_up(circom(MIXER, folder), folder / "known.ptau", {"seed": "5", "salt": ["1", "-2", "3"]})


def accepted(key, outputs):
    return snarkjs("plonk", "verify", key, outputs[1], outputs[0])


@pytest.mark.parametrize("circuit", [SMALL, SMALL_BLS], ids=["bn254", "bls12-381"])
@pytest.mark.parametrize("device", ["cpu", "rtl"])
def test_a_proof_is_made_and_checked_on_each_device(circuit, device, outputs):
    plonk, flags = Circuit(circuit.folder / "plonk"), ["--device", device, "--json"]
    ran = json.loads(run("prove", plonk.key, circuit.witness, *outputs, *flags).stdout)["ran"]
    assert ran == {"ntt": [device], "vector": [device], "msm-g1": [device]}
    assert accepted(plonk.verifying_key, outputs)
    ran = json.loads(run("verify", plonk.verifying_key, plonk.public, plonk.proof, *flags).stdout)["ran"]
    assert ran == {"msm-g1": [device], "pairing": [device]}


def test_a_registered_circuit_names_its_dialect_and_loads_once(daemon, mixer, outputs):
    added = daemon.run("circuit", "add", "c", mixer.key, "--r1cs", mixer.r1cs, "--wasm", mixer.wasm, "--json")
    assert json.loads(added.stdout).items() >= {"system": "plonk", "dialect": "snarkjs", "domain_size": 4096}.items()
    for secret, flags in [(mixer.witness, []), (mixer.folder / "input.json", ["--priority", "0"])]:
        daemon.run("prove", "c", secret, *outputs, *flags)
        assert accepted(mixer.verifying_key, outputs)
    assert daemon.metric("proverd_key_loads_total") == 1

    calldata = outputs[0].with_name("calldata")
    calldata.write_text(daemon.run("calldata", outputs[1], outputs[0]).stdout)
    daemon.run("verify", "c", "--calldata", calldata)
    calldata.write_text("".join(word[2:] for words in json.loads(f"[{calldata.read_text()}]") for word in words))
    daemon.run("verify", "c", "--calldata", calldata)
    assert "not groth16" in daemon.run("verify", "c", *outputs[::-1], "--system", "groth16", status=2).stderr


@pytest.mark.parametrize("is_contributed", [True, False])
def test_the_smallest_key_proves_and_a_known_tau_is_a_warning(outputs, tmp_path, is_contributed):
    circuit = set_up(circom(NOTHING_PUBLIC, tmp_path / "small"), ceremony(tmp_path, 3, is_contributed), {"x": "9"})
    done = run("prove", circuit.key, circuit.witness, *outputs)
    assert accepted(circuit.verifying_key, outputs) and ("forge" in done.stderr) != is_contributed
    strict = {"PROVERD_REQUIRE_CONTRIBUTION": "1"}
    run("verify", circuit.verifying_key, *outputs[::-1], env=strict, status=0 if is_contributed else 2)


def test_a_lying_worker_is_found_and_a_bad_witness_is_not_blamed_on_it(serve, mixer, outputs, tmp_path):
    with closing(Worker(tmp_path)) as worker, closing(Unreliable(worker)) as stand_in:
        daemon = serve(*SLOWLY, "--device", f"remote:{stand_in.address}?secrets", env=TOKEN)
        eventually(lambda: json.loads(daemon.run("devices", "--json").stdout)[1]["state"] == "ready")
        witness, before = bytearray(mixer.witness.read_bytes()), stand_in.programs
        witness[-320] ^= 1
        (tmp_path / "bad.wtns").write_bytes(witness)
        assert "breaks constraint" in daemon.run("prove", mixer.key, tmp_path / "bad.wtns", *outputs, status=2).stderr
        assert stand_in.programs > before and not daemon.events("device quarantined")
        stand_in.conduct = "lies"
        daemon.run("prove", mixer.key, mixer.witness, *outputs)
        assert accepted(mixer.verifying_key, outputs) and daemon.events("device quarantined")


@pytest.mark.parametrize("curve", ["bn254", "bls12-381", "bls12-377"])
def test_gnark_s_proofs_are_verified_in_batches(daemon, curve, tmp_path):
    folder = GNARK / f"{curve}-2"
    added = daemon.run("circuit", "add", "c", folder / "vk.bin", "--format", "gnark", "--curve", curve, "--json")
    assert json.loads(added.stdout).items() >= {"system": "plonk", "dialect": "gnark", "can_prove": False}.items()
    proof = (folder / "proof.bin").read_bytes().hex()
    lines = [(proof, [13, 42], "valid")] * 200
    lines[7], lines[150] = (proof, [13, 43], "invalid"), (proof[:-2], [13, 42], "refused")
    (tmp_path / "batch").write_text("".join(json.dumps({"proof": line[0], "public": line[1]}) + "\n" for line in lines))
    answers = daemon.run("verify-batch", "c", tmp_path / "batch", status=2).stdout.splitlines()
    assert [answer.split(":")[0] for answer in answers] == [line[2] for line in lines]
    assert daemon.metric('proverd_batch_size_count{lane="main"}') < 100
