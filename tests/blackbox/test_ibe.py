"""Identity-based and timelock encryption, against py_ecc and tlock-js."""

import json
import random
import subprocess
from hashlib import sha256
from pathlib import Path

import pytest
from harness import failure, run
from proverd.v1 import pairings_pb2 as pairings
from proverd.v1 import pairings_pb2_grpc
from py_ecc.bls.g2_primitives import G1_to_pubkey, G2_to_signature
from py_ecc.bls.hash_to_curve import hash_to_G1
from py_ecc.optimized_bls12_381 import G2, multiply
from schemes import FIXTURES, flipped, is_private, piped, printed, refusal, saved

MASTER, ALICE = FIXTURES / "ibe/master.key", FIXTURES / "ibe/alice.key"
SECRET = int(MASTER.read_text(), 16)
PUBLIC = G2_to_signature(multiply(G2, SECRET))
QUICKNET = bytes.fromhex(
    "83cf0f2896adee7eb8b5f01fcad3912212c437e0073e911fb90022d3e760183c8c4b450b6a0a6c3ac6a5776a2d106451"
    "0d1fec758c921cc22b0e17e63aaf4bcb5ed66304de9cf809bd274ca73bab4af5a6e9c76a4bc09e76eae8991ef5ece45a"
)
TO_ALICE = ["--identity", "alice@example.com"]
# Three chunks, the last one short.
PLAINTEXT = random.Random(2).randbytes(150_000)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "files").mkdir()
    monkeypatch.chdir(tmp_path / "files")
    saved(Path("plain"), PLAINTEXT)


def undecryptable(key, ciphertext):
    before = set(Path().iterdir())
    message = refusal("ibe", "decrypt", key, ciphertext, "out")
    assert set(Path().iterdir()) == before
    return message


def drand(group, scheme):
    """A chain of our own, and the beacon of its round 1000."""
    public = printed("ibe", "setup", "master", "--keys-in", group)
    signature = printed("ibe", "extract", "master", "-", "--round", 1000, "--keys-in", group)
    chain = {"public_key": public, "hash": "ab" * 32, "schemeID": scheme, "genesis_time": 1, "period": 3}
    beacon = {"round": 1000, "signature": signature, "randomness": sha256(bytes.fromhex(signature)).hexdigest()}
    saved(Path("chain.json"), json.dumps(chain))
    saved(Path("beacon.json"), json.dumps(beacon))
    return chain


def test_an_identitys_key_is_its_bls_signature_and_opens_the_stored_file():
    run("ibe", "extract", MASTER, "key", *TO_ALICE)
    hashed = hash_to_G1(b"alice@example.com", b"BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_NUL_", sha256)
    assert Path("key").read_text() == G1_to_pubkey(multiply(hashed, SECRET)).hex() + "\n" == ALICE.read_text()
    run("ibe", "decrypt", "key", FIXTURES / "ibe/alice.age", "out")
    assert Path("out").read_text() == "For Alice only.\n" and is_private(Path("key")) and is_private(Path("out"))


@pytest.mark.parametrize("group, scheme", [("g2", "bls-unchained-g1-rfc9380"), ("g1", "pedersen-bls-unchained")])
def test_tlock_js_opens_our_files_and_we_open_its(group, scheme):
    def tlock_js(verb, *files):
        script = Path(__file__).with_name("tlock.cjs")
        subprocess.run(["node", script, verb, "chain.json", "beacon.json", *files], check=True, capture_output=True)

    drand(group, scheme)
    armor = ["--armor"] if group == "g2" else []
    encrypt = ["ibe", "encrypt", "chain.json", "plain", "ours", "--round", 1000, *armor]
    assert "has passed" in refusal(*encrypt) and not Path("ours").exists()
    run(*encrypt, "--force")
    tlock_js("decrypt", "ours", "by-them")
    tlock_js("encrypt", "plain", "theirs")
    run("ibe", "decrypt", "beacon.json", "theirs", "by-us")
    assert Path("by-them").read_bytes() == Path("by-us").read_bytes() == PLAINTEXT


def test_nothing_is_encrypted_to_a_key_that_will_never_exist():
    chain = drand("g1", "pedersen-bls-chained")
    for key, flags, cause in [
        ("chain.json", ["--round", 5], "no unchained scheme"),
        (chain["public_key"], ["--round", 5], "needs the chain's hash"),
        ("quicknet", TO_ALICE, "rounds only"),
        ("quicknet", ["--round", 5, "--chain-hash", chain["hash"]], "not the hash"),
        ("quicknet", ["--round", 0], "--round"),
        (PUBLIC.hex(), ["--identity", ""], "identity is empty"),
        ("c0" + "00" * 95, TO_ALICE, "infinity"),
        (MASTER, TO_ALICE, "64 hex digits"),
    ]:
        assert cause in refusal("ibe", "encrypt", key, "plain", "out", *flags)
        assert not Path("out").exists()


def test_a_beacon_of_another_round_or_chain_is_named():
    chain = drand("g2", "bls-unchained-g1-rfc9380")
    run("ibe", "encrypt", chain["public_key"], "plain", "later", "--round", 1001, "--chain-hash", chain["hash"])
    assert "is of round 1000, but the ciphertext is for round 1001" in undecryptable("beacon.json", "later")
    run("ibe", "encrypt", "quicknet", "plain", "elsewhere", "--round", 1000, "--force")
    assert "round 1000 of the chain 52db9ba7" in undecryptable("beacon.json", "elsewhere")
    assert run("ibe", "encrypt", "quicknet", "plain", "future", "--round", 10**12).stderr == ""


def test_a_wrong_key_or_an_altered_file_releases_nothing():
    run("ibe", "encrypt", PUBLIC.hex(), "plain", "sealed", *TO_ALICE)
    run("ibe", "extract", MASTER, "bob", "--identity", "bob@example.com")
    assert 'wrong one for the ciphertext, which is for the identity "alice@' in undecryptable("bob", "sealed")
    assert "it is an encrypted file" in undecryptable("sealed", ALICE)
    assert "should be an age file" in undecryptable(ALICE, "plain")
    sealed = Path("sealed").read_bytes()
    for altered, cause in [
        (flipped(sealed, -1), "fail authentication from byte 131072"),
        (sealed[:100_000], "cut short"),
        (sealed[:100], "truncated"),
        (sealed.replace(b"\n--- ", b"\n-> extra\n\n--- ", 1), "header fails authentication"),
        (sealed.replace(b"\n", b"\r\n"), "line ends"),
    ]:
        assert cause in undecryptable(ALICE, saved(Path("altered"), altered))
        assert piped(altered, "ibe", "decrypt", ALICE, "-", "-", status=2) == b""
    assert "will not be overwritten" in refusal("ibe", "decrypt", ALICE, "sealed", "plain")
    assert "will not be overwritten" in refusal("ibe", "encrypt", PUBLIC.hex(), "plain", "bob", *TO_ALICE)


def test_armor_goes_through_pipes_and_survives_windows():
    armored = piped(PLAINTEXT, "ibe", "encrypt", PUBLIC.hex(), "-", "-", "--armor", *TO_ALICE)
    mailed = "\r\n" + armored.decode().replace("\n", "\r\n") + "\r\n"
    for file in [armored, mailed.encode("utf-8-sig"), mailed.encode("utf-16")]:
        assert piped(file, "ibe", "decrypt", ALICE, "-", "-") == PLAINTEXT
    assert piped(PUBLIC.hex().encode(), "ibe", "encrypt", "-", "-", "-", *TO_ALICE, status=2) == b""


def test_the_daemon_encrypts_short_messages_and_logs_none(daemon):
    def encrypt(**changes):
        fields = {"key_group": "GROUP_G2", "public_key": PUBLIC, "identity": b"alice@example.com", "message": message}
        return service.EncryptToIdentity(pairings.EncryptToIdentityRequest(**fields | changes))

    service, message = pairings_pb2_grpc.PairingsStub(daemon.channel), b"thirty-two bytes of a secret key"
    first, second = encrypt(), encrypt()
    assert first.u != second.u and {run.operator for run in first.ran} == {"map-to-g1", "secret-mul", "secret-pairing"}
    assert piped((first.u + first.v + first.w).hex().encode(), "ibe", "decrypt", ALICE, "-", "-") == message
    assert "altered" in undecryptable(ALICE, saved(Path("mixed"), first.u + first.v + second.w))
    for changes, reason in [
        ({"message": message + b"!"}, "LIMIT_EXCEEDED"),
        ({"message": message[:15]}, "MALFORMED"),
        ({"identity": None}, "BAD_REQUEST"),
        ({"identity": None, "round": 0}, "OUT_OF_RANGE"),
        ({"identity": None, "round": 1000, "public_key": QUICKNET}, "OUT_OF_RANGE"),
        ({"key_group": "GROUP_G1"}, "MALFORMED"),
        ({"public_key": b"\xc0" + bytes(95)}, "KEY_INVALID"),
    ]:
        assert failure(lambda changes=changes: encrypt(**changes)) == ("INVALID_ARGUMENT", reason)
    assert encrypt(identity=None, round=1000, public_key=QUICKNET, force=True).u

    daemon.run("ibe", "encrypt", PUBLIC.hex(), "plain", "sealed", *TO_ALICE)
    assert piped(b"", "ibe", "decrypt", ALICE, "sealed", "-") == PLAINTEXT
    assert not any(form in daemon.log.read_text() for form in (message.decode(), message.hex()))
    daemon.kill()
    daemon.run("ibe", "encrypt", PUBLIC.hex(), "plain", "unsent", *TO_ALICE, status=3)
    assert not Path("unsent").exists()
