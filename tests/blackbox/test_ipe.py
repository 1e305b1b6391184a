"""Inner-product encryption, against the paper's formulas in plain integers."""

import json
import random
from hashlib import sha256, shake_256
from itertools import permutations
from math import prod

import pytest
from harness import run
from py_ecc.bls.g2_primitives import pubkey_to_G1, signature_to_G2
from py_ecc.optimized_bls12_381 import curve_order, eq, multiply
from schemes import FIXTURES, flipped, is_private, piped, printed, refusal, reported, saved

MASTER, KEY, CIPHERTEXT = (FIXTURES / "ipe" / name for name in ("master.key", "x.key", "y.ciphertext"))
X, Y = [3, -14, 15], [92, 65, -35]
PRODUCT = sum(x * y for x, y in zip(X, Y, strict=True))


def made(step, master, vector):
    return piped(json.dumps(vector).encode(), "ipe", step, master, "-", "-")


def body(file, kind):
    assert file[:16] == b"proverdIPE" + bytes([1, kind, 0, 0, 0, 3]) and file[16:32] == MASTER.read_bytes()[16:32]
    assert sha256(file[:-32]).digest() == file[-32:]
    return file[32:-32]


def matrix(seed, n):
    """B, as docs/encryption.md specifies it."""

    def row(name, index, count):
        stream = shake_256(b"proverd-ipe-v1" + seed + name + index.to_bytes(4, "big")).digest(32 * 40)
        draws = [int.from_bytes(stream[at : at + 32], "little") % 2**255 for at in range(0, len(stream), 32)]
        return [draw for draw in draws if 0 < draw < curve_order][:count]

    lower = [row(b"L", i, i) + [1] + [0] * (n - 1 - i) for i in range(n)]
    upper = [[0] * i + [1] + row(b"U", i, n - 1 - i) for i in range(n)]
    diagonal = row(b"D", 0, n)
    return [[sum(lower[i][k] * diagonal[k] * upper[k][j] for k in range(n)) for j in range(n)] for i in range(n)]


def determinant(rows):
    def sign(order):
        return (-1) ** sum(a > b for i, a in enumerate(order) for b in order[i:])

    return sum(sign(p) * prod(row[j] for row, j in zip(rows, p, strict=True)) for p in permutations(range(len(rows))))


def test_keys_and_ciphertexts_are_the_papers():
    b = matrix(body(MASTER.read_bytes(), 1), 3)
    # det B·(B⁻¹)ᵀ is the matrix of cofactors.
    minor = [[determinant([row[:j] + row[j + 1 :] for row in b[:i] + b[i + 1 :]]) for j in range(3)] for i in range(3)]
    dual = [[(-1) ** (i + j) * minor[i][j] for j in range(3)] for i in range(3)]
    for points, decode, first, vector, basis in [
        (body(made("key", MASTER, X), 2), pubkey_to_G1, determinant(b), X, b),
        (body(made("encrypt", MASTER, Y), 3), signature_to_G2, 1, Y, dual),
    ]:
        size = len(points) // 4
        head, *rest = (decode(points[at : at + size]) for at in range(0, len(points), size))
        for j, point in enumerate(rest):
            entry = sum(vector[i] * basis[i][j] for i in range(3))
            assert eq(point, multiply(head, entry * pow(first, -1, curve_order) % curve_order))


def test_stored_files_work_with_each_other_and_with_fresh_ones():
    assert reported("ipe", "decrypt", KEY, CIPHERTEXT) == {"result": PRODUCT, "ran": {"secret-pairing": ["cpu"]}}
    key, ciphertext = made("key", MASTER, X), made("encrypt", MASTER, Y)
    assert key != KEY.read_bytes() and ciphertext != CIPHERTEXT.read_bytes()
    assert int(piped(key, "ipe", "decrypt", "-", CIPHERTEXT)) == PRODUCT
    assert int(piped(ciphertext, "ipe", "decrypt", KEY, "-")) == PRODUCT


def test_vectors_of_a_thousand_entries(tmp_path):
    draw = random.Random(3)
    x, y = ([draw.randint(-999, 999) for _ in range(1000)] for _ in "xy")
    master, key, ciphertext = (tmp_path / name for name in ("master", "key", "ciphertext"))
    run("ipe", "setup", master, "--length", 1000)
    run("ipe", "key", master, saved(tmp_path / "x.csv", ",".join(map(str, x))), key)
    run("ipe", "encrypt", master, saved(tmp_path / "y.txt", "\r\n".join(map(str, y)).encode("utf-16")), ciphertext)
    assert int(printed("ipe", "decrypt", key, ciphertext)) == sum(a * b for a, b in zip(x, y, strict=True))
    assert is_private(master) and is_private(key) and master.stat().st_size == 96
    assert "it is for 3 entries, and the ciphertext has 1000" in refusal("ipe", "decrypt", KEY, ciphertext)


def test_the_bound_is_inclusive_and_limited():
    assert int(printed("ipe", "decrypt", KEY, CIPHERTEXT, "--bound", abs(PRODUCT))) == PRODUCT
    assert "out of range" in refusal("ipe", "decrypt", KEY, CIPHERTEXT, "--bound", abs(PRODUCT) - 1)
    assert "--bound" in refusal("ipe", "decrypt", KEY, CIPHERTEXT, "--bound", 10**13 + 1)


def test_each_wrong_file_has_its_own_error(tmp_path):
    run("ipe", "setup", other := tmp_path / "other", "--length", 3)
    good = CIPHERTEXT.read_bytes()
    for file, cause in [
        (made("encrypt", other, Y), "different master keys"),
        (KEY.read_bytes(), "but it is a key from `ipe key`"),
        (MASTER.read_bytes(), "but it is a master key"),
        (json.dumps(Y), "but it is JSON"),
        (flipped(good, 100), "checksum is wrong"),
        (good[:-1], "truncated"),
        (good[:10] + b"\2" + good[11:], "version 2"),
    ]:
        assert cause in refusal("ipe", "decrypt", KEY, saved(tmp_path / "file", file))


@pytest.mark.parametrize("step", ["key", "encrypt"])
def test_a_bad_vector_leaves_no_file(tmp_path, step):
    vector, output = tmp_path / "vector", tmp_path / "output"
    short = "has 2 entries, but the master key is for 3"
    for text, cause in [("1 2", short), ("1 2.5 3", "entry 2"), ("0 0 0", "all zeros")]:
        assert cause in refusal("ipe", step, MASTER, saved(vector, text), output)
        assert list(tmp_path.iterdir()) == [vector]
    assert "will not be overwritten" in refusal("ipe", step, MASTER, saved(vector, "0 0 1"), vector)
