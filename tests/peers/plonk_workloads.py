"""The circuit of the PLONK races, with its keys, witness and proofs for snarkjs and gnark."""

from __future__ import annotations

import json
import random
import re
import shutil
import zlib
from pathlib import Path

from harness import ARK, CACHE, GNARK, HERE, RaceError, Word, drafting, run, say, write_lines

MODULES = HERE / "node_modules"
CIRCOM = MODULES / ".bin/circom2"
SNARKJS = MODULES / ".bin/snarkjs"
SNARKJS_RUNNER = HERE / "node/main.mjs"

TEMPLATES = HERE / "circom/chain.circom"
CIRCOM_PRIMES = {"bn254": "bn128", "bls12-381": "bls12381"}
GATES_PER_ROUND = 5
SPARE_ROWS = 7  # four public signals, gnark's two gates for the outputs, and one to stay under 2^N
INPUT_BITS = 253  # below both moduli


def install_node_modules() -> None:
    lock = HERE / "package-lock.json"
    installed = MODULES / "installed.json"
    if not installed.exists() or installed.read_bytes() != lock.read_bytes():
        say("installing circom and snarkjs")
        run("npm", "ci", "--silent", "--no-audit", "--no-fund", cwd=HERE)
        shutil.copyfile(lock, installed)


def circuit_input(seed: str) -> dict[str, object]:
    source = random.Random(seed)
    key, *start = (str(source.getrandbits(INPUT_BITS)) for _ in range(3))
    return {"start": start, "key": key}


def workload(curve: str, log_n: int, seed: int) -> Path:
    """The directory of the circuit, its keys and a witness, made on first use."""
    install_node_modules()
    recipe = zlib.crc32(TEMPLATES.read_bytes() + (HERE / "go/chain.go").read_bytes())  # a new circuit, a new workload
    directory = CACHE / "workloads" / f"{curve}-plonk-{log_n}-{seed}-{recipe:08x}"
    if not directory.exists():
        with drafting(directory) as draft:
            rounds = (2**log_n - SPARE_ROWS) // GATES_PER_ROUND
            (draft / "recipe.json").write_text(json.dumps({"rounds": rounds, "seed": seed}))
            (draft / "input.json").write_text(json.dumps(circuit_input(str(seed))))
            compile_circuit(draft, curve, rounds)
            make_witness(draft)
            sizes = {"rows": snarkjs_setup(draft, curve, log_n, seed), "gnark_rows": gnark_setup(draft, log_n)}
            (draft / "sizes.json").write_text(json.dumps(sizes))
    return directory


def compile_circuit(draft: Path, curve: str, rounds: int) -> None:
    shutil.copy(TEMPLATES, draft)
    main = f'pragma circom 2.1.0;\ninclude "{TEMPLATES.name}";\ncomponent main {{public [start]}} = Chain({rounds});\n'
    (draft / "circuit.circom").write_text(main)
    run(CIRCOM, "circuit.circom", "--r1cs", "--wasm", "--O1", "-p", CIRCOM_PRIMES[curve], cwd=draft)
    (draft / "circuit_js/circuit.wasm").rename(draft / "circuit.wasm")
    shutil.rmtree(draft / "circuit_js")


def make_witness(draft: Path) -> None:
    run(SNARKJS, "wtns", "calculate", "circuit.wasm", "input.json", "witness.wtns", cwd=draft)
    run(SNARKJS, "wtns", "export", "json", "witness.wtns", "witness.json", cwd=draft)
    signals = draft / "witness.json"
    (draft / "public.json").write_text(json.dumps(json.loads(signals.read_text())[1:5]))
    signals.unlink()


def snarkjs_setup(draft: Path, curve: str, log_n: int, seed: int) -> int:
    """Make snarkjs's keys; return the number of rows."""
    run(ARK, "ptau", curve, log_n, seed, draft / "powers.ptau")
    log = run(SNARKJS, "plonk", "setup", "circuit.r1cs", "powers.ptau", "circuit.zkey", cwd=draft).output
    run(SNARKJS, "zkey", "export", "verificationkey", "circuit.zkey", "verification_key.json", cwd=draft)
    rows = re.search(r"Plonk constraints: (\d+)", log)
    if not rows or json.loads((draft / "verification_key.json").read_text())["power"] != log_n:
        raise RaceError(f"the domain of snarkjs's key is not 2^{log_n}")
    return int(rows[1])


def gnark_setup(draft: Path, log_n: int) -> int:
    """Make gnark's keys; return the number of rows."""
    made = json.loads(run(GNARK, "plonk-setup", "-folder", draft).output)
    if made["domain"] != 2**log_n:
        raise RaceError(f"the domain of gnark's key is not 2^{log_n}")
    signals = json.loads((draft / "public.json").read_text())
    if not made["public"].endswith("".join(f"{int(signal):064x}" for signal in signals)):
        raise RaceError("gnark's circuit computes something else than circom's")
    return int(made["rows"])


def many_proofs(circuit: Path, dialect: str, count: int) -> Path:
    """A file of proofs by snarkjs or by gnark, each for another input."""
    proofs = circuit / f"{dialect}-{count}.jsonl"
    if not proofs.exists():
        say(f"making {count} proofs with {dialect}")
        inputs = write_lines(circuit / "inputs.jsonl", (circuit_input(f"proof {i}") for i in range(count)))
        provers: dict[str, list[Word]] = {
            "snarkjs": ["node", SNARKJS_RUNNER, "proofs", circuit, inputs],
            "gnark": [GNARK, "plonk-proofs", "-folder", circuit, "-inputs", inputs, "-proofs"],
        }
        run(*provers[dialect], proofs.with_suffix(".part"))
        proofs.with_suffix(".part").rename(proofs)
        inputs.unlink()
    return proofs


def repeated_proofs(circuit: Path, dialect: str, different: int, count: int) -> Path:
    """Neither verifier remembers a proof, so repeating a few lets a large circuit be raced."""
    repeated = circuit / f"{dialect}-repeated.jsonl"
    repeated.write_text(many_proofs(circuit, dialect, different).read_text() * (count // different))
    return repeated
