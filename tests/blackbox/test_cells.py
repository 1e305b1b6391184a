"""The cells of EIP-7594: against py_ecc under a small setup with a known secret, and c-kzg under Ethereum's."""

import hashlib
import json
import random

import ckzg
import pytest
from harness import ROOT, failure, run
from proverd.v1 import kzg_pb2 as kzg
from proverd.v1 import pairings_pb2_grpc
from py_ecc.bls.g2_primitives import G1_to_pubkey
from py_ecc.optimized_bls12_381 import G1, multiply
from py_ecc.optimized_bls12_381 import curve_order as ORDER
from third_party import NO_VECTORS, VECTORS

SETUP = ROOT / "tests/fixtures/rollups/small_setup.txt"
MAINNET = VECTORS / "eip4844/trusted_setup.txt"
TAU = pow(7594, 7594, ORDER)
SIZE, CELL = 128, 64


def prefixed(data):
    return f"0x{data.hex()}"


def at(coefficients, x):
    return sum(coefficient * pow(x, power, ORDER) for power, coefficient in enumerate(coefficients)) % ORDER


def committed(coefficients):
    return prefixed(G1_to_pubkey(multiply(G1, at(coefficients, TAU))))


COEFFICIENTS = [random.Random(power).randrange(ORDER) for power in range(SIZE)]
ROOTS = [pow(7, (ORDER - 1) // (2 * SIZE) * int(f"{index:08b}"[::-1], 2), ORDER) for index in range(2 * SIZE)]
VALUES = b"".join(at(COEFFICIENTS, root).to_bytes(32, "big") for root in ROOTS)
BLOB = VALUES[: 32 * SIZE]
COMMITMENT = committed(COEFFICIENTS)
CELLS = [prefixed(VALUES[start : start + 32 * CELL]) for start in range(0, len(VALUES), 32 * CELL)]
# Below degree 128, the quotient by X^64 - z is the upper half of the coefficients, whatever z is.
PROOFS = [committed(COEFFICIENTS[CELL:])] * len(CELLS)


def cell_lines(commitment, cells, proofs):
    numbered = enumerate(zip(cells, proofs, strict=True))
    return [
        {"commitment": commitment, "index": index, "cell": cell, "proof": proof} for index, (cell, proof) in numbered
    ]


LINES = cell_lines(COMMITMENT, CELLS, PROOFS)


def write_lines(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


@pytest.fixture(params=["in-process", "daemon"])
def command(request, serve, tmp_path):
    """Runs a `kzg` command under the small setup, beside the file `blob`."""
    (tmp_path / "blob").write_bytes(BLOB)
    anywhere = run if request.param == "in-process" else serve().run
    return lambda name, *words, **options: anywhere("kzg", name, "--setup", SETUP, *words, cwd=tmp_path, **options)


def test_cells_are_proved_and_each_line_gets_its_answer(command, tmp_path):
    made = json.loads(command("prove", "blob", "--cells", "--json").stdout)
    assert (made["commitment"], made["cells"], made["proofs"]) == (COMMITMENT, CELLS, PROOFS)
    assert command("prove", "blob", "--cells").stdout.split()[5::2] == PROOFS
    assert "only the CPU" in command("prove", "blob", "--cells", "--device", "rtl", status=2).stderr

    whole = {"commitment": COMMITMENT, "blob": prefixed(BLOB), "proofs": PROOFS}
    cases = [
        (made, "valid"),
        (made | {"cells": CELLS[::-1]}, "invalid"),
        (made | {"cells": CELLS[1:]}, "3 cells and 4 proofs"),
        ({"commitment": COMMITMENT, "cell_indices": [3, 1], "cells": CELLS[3::-2], "proofs": PROOFS[:2]}, "valid"),
        (made | {"cell_indices": [1, 0, 2, 3]}, "invalid"),
        (made | {"index": 3}, "cell_indices in place of an index"),
        (json.loads((SETUP.parent / "risc0/receipt.json").read_text()), "is a receipt"),
        (whole, "valid"),
        ({"kzg_commitment": COMMITMENT, "blob_file": "blob", "cell_proofs": PROOFS}, "valid"),
        (whole | {"proofs": [*PROOFS[1:], COMMITMENT]}, "invalid"),
        (whole | {"proofs": PROOFS[1:]}, "should have 4"),
        (whole | {"proof": PROOFS[0]}, "both proof and proofs"),
        (LINES[3], "valid"),
        (LINES[3] | {"index": "3"}, "valid"),
        (LINES[3] | {"index": 2}, "invalid"),
        (LINES[3] | {"index": 4}, "the last is 3"),
        (LINES[3] | {"index": -1}, "whole number"),
        (LINES[3] | {"cell_indices": [1]}, "both index and cell_indices"),
        (LINES[3] | {"index": None}, "needs its index"),
        (LINES[3] | {"cell": CELLS[3][:-2]}, "should have 2048"),
    ]
    answers = command("verify-batch", write_lines(tmp_path / "batch", [line for line, _ in cases]), status=2).stdout
    for answer, (_, expected) in zip(answers.splitlines(), cases, strict=True):
        assert answer == expected or (answer.startswith("refused") and expected in answer.partition(":")[2])


def test_a_blob_is_recovered_or_nothing_is_written(command, tmp_path):
    def recover(lines, **options):
        return command("recover", write_lines(tmp_path / "cells", lines), "out", **options)

    versioned_hash = prefixed(b"\1" + hashlib.sha256(bytes.fromhex(COMMITMENT[2:])).digest()[1:])
    by_hash = {"versioned_hash": versioned_hash, "cells": CELLS[2:], "cell_indices": [2, 3]}
    for lines, cause in [
        ([LINES[3], LINES[3]], "1 distinct cells"),
        ([LINES[3], LINES[1] | {"cell": CELLS[0]}], "do not give the blob of their commitment"),
        ([*LINES[1:], LINES[0] | {"cell": CELLS[1]}], "not all of one blob"),
        ([LINES[3], LINES[1] | {"commitment": PROOFS[0]}], "more than one commitment"),
        ([by_hash | {"cell_indices": [3, 2]}], "do not give the blob of their versioned hash"),
        ([by_hash, by_hash | {"versioned_hash": "0x01"}], "more than one versioned hash"),
        ([LINES[3], LINES[1] | {"cell_indices": [0]}], "either index and cell, or cells"),
        ([LINES[3], LINES[1] | {"cell": "00"}], "line 2"),
        (LINES * 300, "more than 1024"),
    ]:
        assert cause in recover(lines, status=2).stderr and not (tmp_path / "out").exists()
    assert "will not be overwritten" in command("recover", "cells", "cells", status=2).stderr

    done = recover([LINES[3], LINES[2]])
    assert (tmp_path / "out").read_bytes() == BLOB and COMMITMENT in done.stdout and not done.stderr
    recover([{"commitment": COMMITMENT, "cells": CELLS[2:], "cell_indices": [2, 3]}])
    recover([{"commitment": COMMITMENT, "cells": CELLS, "proofs": PROOFS}])
    assert not recover([by_hash]).stderr
    assert "compare" in recover([{"index": index, "cell": CELLS[index]} for index in (0, 3)]).stderr


def test_a_setup_without_monomial_points_still_commits_and_says_why_it_has_no_cells(daemon, tmp_path):
    (tmp_path / "older.txt").write_text("\n".join(SETUP.read_text().split()[:-SIZE]))
    daemon.run("circuit", "add", "older", tmp_path / "older.txt")
    service = pairings_pb2_grpc.PairingsStub(daemon.channel)
    request = {"setup": {"name": "older"}, "blob": BLOB}
    assert prefixed(service.CommitToBlob(kzg.CommitToBlobRequest(**request)).commitment) == COMMITMENT
    assert failure(lambda: service.ComputeCells(kzg.ComputeCellsRequest(**request))) == (
        "INVALID_ARGUMENT",
        "KEY_INVALID",
    )


@pytest.mark.slow
@pytest.mark.skipif(not MAINNET.is_file(), reason=NO_VECTORS)
def test_the_bytes_are_c_kzgs(daemon, tmp_path):
    theirs = ckzg.load_trusted_setup(str(MAINNET), 0)
    daemon.run("circuit", "add", "mainnet", MAINNET)
    rng = random.Random(7594)
    values = [[rng.randrange(ORDER) for _ in range(4096)], [0] * 4096, [ORDER - 1] * 4096, [0] * 4095 + [1]]
    for blob in (b"".join(value.to_bytes(32, "big") for value in each) for each in values):
        (tmp_path / "blob").write_bytes(blob)
        commitment = prefixed(ckzg.blob_to_kzg_commitment(blob, theirs))
        cells, proofs = (list(map(prefixed, each)) for each in ckzg.compute_cells_and_kzg_proofs(blob, theirs))
        made = json.loads(
            daemon.run("kzg", "prove", "--setup", "mainnet", tmp_path / "blob", "--cells", "--json").stdout
        )
        assert (made["commitment"], made["cells"], made["proofs"]) == (commitment, cells, proofs)

        lines = cell_lines(commitment, cells, proofs)
        whole = {"commitment": commitment, "blob": prefixed(blob), "proofs": proofs}
        batch = write_lines(tmp_path / "batch", [whole, *lines[:70], lines[70] | {"proof": COMMITMENT}, *lines[71:]])
        answers = daemon.run("kzg", "verify-batch", "--setup", "mainnet", batch, status=1).stdout
        assert answers.split() == ["valid"] * 71 + ["invalid"] + ["valid"] * 57
        half = write_lines(tmp_path / "half", rng.sample(lines, 64))
        daemon.run("kzg", "recover", "--setup", "mainnet", half, tmp_path / "recovered")
        assert (tmp_path / "recovered").read_bytes() == blob
