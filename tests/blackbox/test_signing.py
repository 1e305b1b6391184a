"""BLS signing and the multiplication by a secret scalar, against py_ecc and plain integers."""

import json
import random
from hashlib import sha256

import pytest
from harness import SMALL, run
from py_ecc import optimized_bls12_381 as bls12_381
from py_ecc import optimized_bn128 as bn254
from py_ecc.bls import G2Basic, G2MessageAugmentation
from py_ecc.bls import G2ProofOfPossession as Ethereum
from py_ecc.bls.g2_primitives import G1_to_pubkey, G2_to_signature
from py_ecc.bls.hash_to_curve import hash_to_G1
from schemes import (
    JUBJUB_BASE,
    JUBJUB_ORDER,
    JUBJUB_OUTSIDER,
    is_private,
    jubjub_hex,
    jubjub_times,
    piped,
    printed,
    refusal,
    reported,
    saved,
)

SECRET = random.Random(1).getrandbits(250)
DIGITS = f"{SECRET:064x}"
MESSAGE = b"a message"


@pytest.fixture
def key(tmp_path):
    return saved(tmp_path / "key", DIGITS)


def test_a_new_key_is_private_and_is_never_overwritten(tmp_path):
    public = printed("bls", "keygen", key := tmp_path / "key")
    secret = key.read_text()
    assert is_private(key) and public == Ethereum.SkToPk(int(secret, 16)).hex() == printed("bls", "public-key", key)
    assert printed("bls", "keygen", tmp_path / "other") != public
    assert "will not be overwritten" in refusal("bls", "keygen", key)
    assert "will not be overwritten" in refusal("prove", SMALL.key, SMALL.witness, key, tmp_path / "public.json")
    assert key.read_text() == secret and sorted(path.name for path in tmp_path.iterdir()) == ["key", "other"]


@pytest.mark.parametrize("suite", [Ethereum, G2Basic, G2MessageAugmentation])
def test_signatures_in_g2_are_py_eccs(key, suite):
    tag = [] if suite is Ethereum else ["--tag", suite.DST.decode()]
    assert printed("bls", "sign", key, MESSAGE.hex(), *tag) == suite.Sign(SECRET, MESSAGE).hex()


def test_a_signature_in_g1_is_py_eccs_and_verifies(key):
    hashed = hash_to_G1(MESSAGE, b"BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_POP_", sha256)
    signed = reported("bls", "sign", key, MESSAGE.hex(), "--keys-in", "g2")
    expected = G1_to_pubkey(bls12_381.multiply(hashed, SECRET)).hex()
    assert signed == {"result": expected, "ran": {"map-to-g1": ["cpu"], "secret-mul": ["cpu"]}}
    public = printed("bls", "public-key", key, "--keys-in", "g2")
    assert printed("bls", "verify", public, MESSAGE.hex(), expected, "--keys-in", "g2") == "valid"
    pinned = reported("bls", "hash", MESSAGE.hex(), "--group", "g1", "--device", "cpu")
    assert pinned == {"result": G1_to_pubkey(hashed).hex(), "ran": {"map-to-g1": ["cpu"]}}


def test_a_key_is_read_from_a_pipe_however_it_was_saved():
    for file in [bytes.fromhex(DIGITS), f"\r\n0x{DIGITS.upper()}\r\n".encode("utf-16"), DIGITS.encode("utf-8-sig")]:
        assert piped(file, "bls", "public-key", "-").decode().strip() == Ethereum.SkToPk(SECRET).hex()


def test_a_bad_key_is_refused_and_never_shown(key):
    keystore = json.dumps({"crypto": {"kdf": {"function": "scrypt"}, "cipher": {"message": DIGITS}}, "version": 4})
    for contents, cause in [
        ("00" * 32, "is zero"),
        (f"{bls12_381.curve_order:x}", "out of range"),
        (DIGITS[:-2], "62 hex digits"),
        (keystore, "EIP-2335"),
    ]:
        message = refusal("bls", "sign", saved(key, contents), "00")
        assert cause in message and contents[8:16] not in message
    message = refusal("bls", "sign", f"0x{DIGITS}", "00")
    assert "never from an argument" in message and DIGITS not in message


def test_no_key_goes_to_a_daemon(key, daemon):
    for command in [
        ["bls", "sign", key, "00"],
        ["mul", key, "--group", "g1", "--curve", "bn254"],
        ["ibe", "extract", key, "-", "--round", "1"],
        ["ibe", "decrypt", key, key, "-"],
        ["ipe", "decrypt", key, key],
    ]:
        assert "leave out --server" in refusal(*command, "--server", daemon.address)
    daemon.kill()
    public = printed("bls", "public-key", key, env={"PROVERD_SERVER": daemon.address})
    assert public == Ethereum.SkToPk(SECRET).hex()


def eip(curve, point):
    axes = [getattr(axis, "coeffs", [axis]) for axis in curve.normalize(point)]
    if curve is bn254:
        return "".join(f"{int(part):064x}" for axis in axes for part in reversed(axis))
    return "".join(f"{int(part):0128x}" for axis in axes for part in axis)


@pytest.mark.parametrize("group", ["g1", "g2"])
def test_mul_keeps_the_encoding_of_its_point(key, group):
    compressed = G1_to_pubkey if group == "g1" else G2_to_signature
    for name, curve, encodings in [
        ("bn254", bn254, [lambda point: eip(bn254, point)]),
        ("bls12-381", bls12_381, [lambda point: compressed(point).hex(), lambda point: eip(bls12_381, point)]),
    ]:
        flags, product = ["--group", group, "--curve", name], curve.multiply(getattr(curve, group.upper()), SECRET)
        assert printed("mul", key, *flags) == encodings[0](product)
        twice = curve.multiply(product, SECRET)
        for encode in encodings:
            assert printed("mul", key, encode(product), *flags) == encode(twice)
        assert "has 2 bytes" in refusal("mul", key, "0000", *flags)


def test_mul_on_jubjub_is_the_group_laws(key):
    def arguments(scalar, point):
        return "mul", "--group", "jubjub", saved(key, scalar.to_bytes(32, "little").hex()), jubjub_hex(point)

    for scalar in [0, 1, SECRET, JUBJUB_ORDER - 1]:
        assert printed(*arguments(scalar, JUBJUB_BASE)) == jubjub_hex(jubjub_times(scalar, JUBJUB_BASE))
    assert "out of range" in refusal(*arguments(JUBJUB_ORDER, JUBJUB_BASE))
    assert "outside the subgroup" in refusal(*arguments(1, JUBJUB_OUTSIDER))
    assert "not on the curve" in refusal(*arguments(1, (0, 2)))
    assert "give the point" in run("mul", "--group", "jubjub", key, status=2).stderr
