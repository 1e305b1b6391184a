"""The larger set of third-party fixtures, which `third_party` finds."""

import json
import re

import pytest
from circuits import Circuit
from harness import run
from third_party import FIXTURES, NO_FIXTURES

pytestmark = pytest.mark.slow

if not FIXTURES.is_dir():
    pytest.skip(NO_FIXTURES, allow_module_level=True)

STATUS = {"valid": 0, "invalid": 1, "refused": 2}
CASES = json.loads((FIXTURES / "bad/cases.json").read_text())
CIRCUITS = sorted([*FIXTURES.glob("groth16/*/*"), *FIXTURES.glob("plonk/*/*")])


@pytest.mark.parametrize("folder", CIRCUITS, ids=lambda path: str(path.relative_to(FIXTURES)))
def test_a_circom_circuit_proves_and_verifies(daemon, folder, outputs):
    circuit = Circuit(folder)
    daemon.run("circuit", "add", "c", circuit.key, "--r1cs", circuit.r1cs, "--wasm", folder / "circuit.wasm")
    assert json.loads(daemon.run("circuit", "export", "c").stdout) == json.loads(circuit.verifying_key.read_text())
    daemon.run("verify", "c", circuit.public, circuit.proof)
    for secret in circuit.witness, folder / "input.json":
        daemon.run("prove", "c", secret, *outputs)
        assert json.loads(outputs[1].read_text()) == json.loads(circuit.public.read_text())
        run("verify", circuit.verifying_key, circuit.public, outputs[0])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_a_tricky_input_gets_its_answer_in_process(case, outputs):
    files = {role: FIXTURES / path for role, path in case["files"].items()}
    if "batch" in files:
        words = ["verify-batch", files["vk"], files["batch"]]
    elif case["kind"] == "verify":
        dialect = [] if case["format"] == "snarkjs" else ["--format", case["format"], "--curve", case["curve"]]
        words = ["verify", files["vk"], files["public"], files["proof"], *dialect]
    elif "wasm" in files:
        words = ["prove", files["zkey"], files["input"], *outputs, "--wasm", files["wasm"]]
    else:
        words = [
            "prove",
            files["zkey"],
            files.get("witness", FIXTURES / f"groth16/{case['curve']}/multiplier/witness.wtns"),
            *outputs,
        ]
    done = run(*words, status=STATUS[case["expect"]])
    said = done.stdout if "batch" in files and case["expect"] == "refused" else done.stderr
    assert "batch" not in files or [line.split(":")[0] for line in done.stdout.splitlines()] == case["expect_each"]
    assert re.search(case.get("message_contains") or case.get("warning_contains") or "^$", said, re.IGNORECASE)
