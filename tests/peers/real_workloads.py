"""Circuits from circomlib and zk-email, each with its inputs and both of circom's generators."""

from __future__ import annotations

import hashlib
import json
import random
import shutil
import zlib
from collections.abc import Callable
from pathlib import Path

from harness import CACHE, HERE, RaceError, drafting, run
from plonk_workloads import CIRCOM, MODULES, install_node_modules

Inputs = dict[str, object]

RSA_EXPONENT = 65537
RSA_BYTES = 256
LIMB_BITS = 121
LIMBS = 17
SHA256_DIGEST_INFO = bytes.fromhex("3031300d060960864801650304020105000420")  # RFC 8017, 9.2
NOTES = 6
LEVELS = 20


def sha256_inputs(source: random.Random) -> Inputs:
    return {"in": [source.getrandbits(1) for _ in range(8 * 247)]}


def rsa_prime(source: random.Random) -> int:
    """With its two top bits set, so that the modulus has its full length."""
    bits = 4 * RSA_BYTES
    while True:
        candidate = source.getrandbits(bits) | 3 << (bits - 2) | 1
        if candidate % RSA_EXPONENT != 1 and pow(2, candidate - 1, candidate) == 1:
            return candidate


def limbs(number: int) -> list[str]:
    return [str((number >> (LIMB_BITS * index)) % 2**LIMB_BITS) for index in range(LIMBS)]


def rsa_inputs(source: random.Random) -> Inputs:
    p, q = rsa_prime(source), rsa_prime(source)
    digest = hashlib.sha256(source.randbytes(64)).digest()
    padded = b"\0\1" + (b"\0" + SHA256_DIGEST_INFO + digest).rjust(RSA_BYTES - 2, b"\xff")
    signature = pow(int.from_bytes(padded, "big"), pow(RSA_EXPONENT, -1, (p - 1) * (q - 1)), p * q)
    return {"message": limbs(int.from_bytes(digest, "big")), "signature": limbs(signature), "modulus": limbs(p * q)}


def transfers_inputs(source: random.Random) -> Inputs:
    def numbers(count: int, bits: int) -> list[str]:
        return [str(source.getrandbits(bits)) for _ in range(count)]

    return {
        "ownerSecrets": numbers(NOTES, 250),
        "senderSecrets": numbers(NOTES, 250),
        "indices": numbers(NOTES, LEVELS),
        "paths": numbers(NOTES * LEVELS, 253),
    }


CIRCUITS: dict[str, Callable[[random.Random], Inputs]] = {
    "sha256": sha256_inputs,
    "rsa": rsa_inputs,
    "transfers": transfers_inputs,
}


def compile_generators(source: Path, draft: Path) -> None:
    if not shutil.which("nasm"):
        raise RaceError("circom's C++ generator needs the packages nasm, libgmp-dev and nlohmann-json3-dev")
    # This build of circom sees only what lies under its working directory.
    root = HERE.parents[1]
    shutil.copyfile(source, draft / "circuit.circom")
    places = "-o", draft.relative_to(root), "-l", MODULES.relative_to(root)
    run(CIRCOM, draft.relative_to(root) / "circuit.circom", "--r1cs", "--wasm", "--c", *places, cwd=root)
    run("make", "--silent", "--jobs=2", cwd=draft / "circuit_cpp")


def workload(name: str, seed: int) -> Path:
    """The circuit's directory, made on first use. Its witness is that of the C++ generator."""
    install_node_modules()
    source = HERE / f"circom/{name}.circom"
    directory = CACHE / "workloads" / f"{name}-{seed}-{zlib.crc32(source.read_bytes()):08x}"
    if not directory.exists():
        with drafting(directory) as draft:
            compile_generators(source, draft)
            (draft / "input.json").write_text(json.dumps(CIRCUITS[name](random.Random(seed))))
            run("circuit_cpp/circuit", "input.json", "witness.wtns", cwd=draft)
    return directory
