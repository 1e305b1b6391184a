"""Starts the corpora of the binary formats from gnark's fixtures, and adds PLONK's files and inputs to the rest."""

import json
import struct
from pathlib import Path

HERE = Path(__file__).resolve().parent


def save(target, name, data):
    (HERE / "corpus" / target).mkdir(parents=True, exist_ok=True)
    (HERE / "corpus" / target / name).write_bytes(data)


for index, made in enumerate(json.loads((HERE / "../fixtures/gnark.json").read_text())):
    for field in ("key", "raw_key", "proof", "raw_proof", "public"):
        save("binary_key" if "key" in field else "binary_proof", f"{index}-{field}", bytes.fromhex(made[field]))
    save("line", str(index), json.dumps({"proof": made["proof"], "public": [13, "42"]}).encode())
    size = 32 if made["curve"] == "bn254" else 48
    for field, g1 in [("proof", size), ("raw_proof", 2 * size)]:
        proof = bytes.fromhex(made[field])
        a, b = proof[:g1], proof[g1 : 3 * g1]
        for number, operands in enumerate([a, b, a + b, a + b"\7" * 32, b + b"\7" * 32]):
            save("operands", f"{index}-{field}-{number}", operands)
        # On BLS12-381, arkworks writes points as gnark does.
        save("binary_proof", f"{index}-{field}-arkworks", a + b + a)
        save("binary_key", f"{index}-{field}-arkworks", a + b * 3 + struct.pack("<Q", 2) + a * 2)
save("line", "calldata", (HERE / "../fixtures/bn254/calldata.txt").read_bytes())
for folder in (HERE / "../fixtures/gnark-plonk").iterdir():
    for file in folder.iterdir():
        save(
            "binary_key" if file.name.startswith("vk") else "binary_proof",
            f"{folder.name}-{file.name}",
            file.read_bytes(),
        )
for file in (HERE / "../fixtures/gnark-older").iterdir():
    for index, made in enumerate(json.loads(file.read_text())):
        save("binary_key", f"{file.stem}-{index}", bytes.fromhex(made["keys"][0]))
        save("binary_proof", f"{file.stem}-{index}", bytes.fromhex(made["proofs"][0]))
for name in ("pk.bin", "pk-raw.bin", "pk-dump.bin", "circuit.gr1c"):
    save("gnark_prover", name, (HERE / "../fixtures/gnark-proving/bn254-2" / name).read_bytes())
for target, name in [
    ("zkey", "circuit.zkey"),
    ("key_json", "verification_key.json"),
    ("proof_json", "proof.json"),
    ("line", "calldata.txt"),
]:
    save(target, "plonk", (HERE / "../fixtures/bn254/plonk" / name).read_bytes())
save("batch_layout", "array", b' [{"id": 1, "proof": "]"},\n {"a": [{}]}]\n')
save("batch_layout", "lines", b'\n{"id": 1}\r\n[INFO] started\n{"id": 2}')
save("input_json", "bus", b'{"a": [["1", -2], ["0x3", 4]], "ends": [{"x": 1, "y": [2e1, true, "0b1"]}]}')
for file in [*(HERE / "../fixtures/ibe").iterdir(), *(HERE / "../fixtures/ipe").iterdir()]:
    save("scheme_file", f"{file.parent.name}-{file.name}", file.read_bytes())
save("scheme_file", "vector", b'[3, "-14", 15.0]')
signature = (HERE / "../fixtures/ibe/alice.key").read_text().strip()
save("scheme_file", "beacon", json.dumps({"round": 1, "signature": signature}).encode())
chain = {"public_key": signature, "hash": "ab" * 32, "scheme": "pedersen-bls-unchained", "genesis_time": 1, "period": 3}
save("scheme_file", "chain", json.dumps(chain).encode())
# The small setup of tests/blackbox/test_kzg.py: 8 Lagrange points, 3 in G2 and 8 in monomial form.
setup = (HERE / "seeds/kzg_setup.txt").read_text().split()
save("kzg_setup", "whole", "\n".join(setup).encode())
save("kzg_setup", "older", "\r\n".join(setup[:13]).encode("utf-16"))
save("kzg_setup", "json", json.dumps({"g1_lagrange": setup[2:10], "g2_monomial": setup[10:13]}).encode())


ROLLUPS = HERE / "../fixtures/rollups"


def abi_bytes(data):
    return len(data).to_bytes(32, "big") + data + bytes(-len(data) % 32)


for file in ROLLUPS.glob("*/receipt.json"):
    save("receipt", file.parent.name, file.read_bytes())
    program, *others = (bytes.fromhex(value[2:]) for value in reversed(json.loads(file.read_text()).values()))
    if file.parent.name != "risc0":
        values, proof = map(abi_bytes, others)
        offsets = b"".join(offset.to_bytes(32, "big") for offset in (96, 96 + len(values)))
        save("receipt", f"{file.parent.name}-call", program + offsets + values + proof)
for made in json.loads((ROLLUPS / "solidity.json").read_text()):
    for index, call in enumerate(made["calls"]):
        save("solidity_call", f"{made['name']}-{index}", bytes.fromhex(call))
for file in [*ROLLUPS.glob("*/vk.bin"), ROLLUPS / "bellman/circuit.params"]:
    save("binary_key", f"{file.parent.name}-{file.name}", file.read_bytes())
save("binary_proof", "bellman", (ROLLUPS / "bellman/proof.bin").read_bytes() + (42).to_bytes(32, "little"))
for file in (ROLLUPS / "fflonk").iterdir():
    save("fflonk", file.name, file.read_bytes())
# The cells of a blob of zeros, whose proofs are at infinity.
for count in (2, 3):
    save("cells", str(count), b"".join(bytes([index, 0xC0]) + bytes(47 + 2048) for index in range(count)))
