"""The public test vectors of the secret-key schemes, which `third_party` finds."""

import json
from hashlib import blake2b, blake2s

import pytest
from harness import run
from schemes import (
    JUBJUB_ORDER,
    jubjub_add,
    jubjub_hex,
    jubjub_point,
    jubjub_times,
    piped,
    refusal,
    reported,
    saved,
)
from third_party import NO_VECTORS, VECTORS

if not VECTORS.is_dir():
    pytest.skip(NO_VECTORS, allow_module_level=True)

QUICKNET = json.loads((VECTORS / "tlock/quicknet.json").read_text())
# Zcash's randomness beacon, which every hash to Jubjub starts with.
URS = b"096b36a5804bfacef1691e173c366a47ff5ba84a44f26ddd7e8d9f79d5b42df0"


def with_secret(secret, *words):
    return piped(secret.encode(), *words).decode().strip()


def times(scalar, point):
    return with_secret(scalar, "mul", "--group", "jubjub", "-", point)


def zcash_cases(name):
    _, [columns], *rows = json.loads((VECTORS / f"jubjub/sapling_{name}.json").read_text())
    assert rows
    return [dict(zip(columns.split(", "), row, strict=True)) for row in rows]


(GENERATORS,) = zcash_cases("generators")


def test_ethereums_signatures():
    cases = [json.loads(path.read_text()) for path in VECTORS.glob("eth-bls/sign/*")]
    assert len(cases) >= 10
    for case in cases:
        secret, message, expected = case["input"]["privkey"], case["input"]["message"], case["output"]
        signature = piped(secret.encode(), "bls", "sign", "-", message, status=0 if expected else 2)
        assert signature.decode().strip() == (expected or "").removeprefix("0x")


@pytest.mark.parametrize("device", ["cpu", pytest.param("rtl", marks=pytest.mark.slow)])
def test_quicknets_beacon_opens_tles_file(tmp_path, device):
    if device == "rtl":
        run("rtl", "build")
    beacon = saved(tmp_path / "beacon.json", json.dumps({name: QUICKNET[name] for name in ("round", "signature")}))
    file, out = VECTORS / "tlock" / QUICKNET["age_file"], tmp_path / "out"
    ran = reported("ibe", "decrypt", beacon, file, out, "--device", device)["ran"]
    assert out.read_text() == QUICKNET["age_plaintext"] and ran == {"secret-mul": [device], "secret-pairing": [device]}


def test_quicknets_signature_opens_the_bare_ciphertext_and_our_own_files(tmp_path):
    key, case = saved(tmp_path / "key", QUICKNET["signature"]), QUICKNET["ibe"]
    bare = "\n".join(case[part] for part in "UVW")
    assert piped(bare.encode(), "ibe", "decrypt", key, "-", "-").hex() == case["message"]
    assert "altered" in refusal("ibe", "decrypt", key, saved(tmp_path / "bare", bare[:-1] + "0"), "-")
    for public_key in ["quicknet", QUICKNET["public_key"], VECTORS / "tlock/quicknet.json"]:
        file = piped(b"ours", "ibe", "encrypt", public_key, "-", "-", "--round", QUICKNET["round"], "--force")
        assert f"\n-> tlock {QUICKNET['round']} {QUICKNET['chain_hash']}\n".encode() in file
        assert piped(file, "ibe", "decrypt", key, "-", "-") == b"ours"


def test_saplings_generators_have_the_subgroups_order():
    for generator in GENERATORS.values():
        x, y = jubjub_point(bytes.fromhex(times((JUBJUB_ORDER - 1).to_bytes(32, "little").hex(), generator)))
        assert jubjub_add((x, y), jubjub_point(bytes.fromhex(generator))) == (0, 1)


def test_saplings_key_components():
    for case in zcash_cases("key_components"):
        assert times(case["ask"], GENERATORS["skb"]) == case["ak"]
        assert times(case["nsk"], GENERATORS["pkb"]) == case["nk"]
        digest = blake2s(URS + bytes.fromhex(case["default_d"]), person=b"Zcash_gd").digest()
        assert times(case["ivk"], jubjub_hex(jubjub_times(8, jubjub_point(digest)))) == case["default_pk_d"]


def test_redjubjubs_keys_and_signatures():
    for case in zcash_cases("signatures"):
        for secret, public, signature in [("sk", "vk", "sig"), ("rsk", "rvk", "rsig")]:
            assert times(case[secret], GENERATORS["skb"]) == case[public]
            r, s = case[signature][:64], case[signature][64:]
            digest = blake2b(bytes.fromhex(r + case[public] + case["m"]), person=b"Zcash_RedJubjubH").digest()
            challenge = (int.from_bytes(digest, "little") % JUBJUB_ORDER).to_bytes(32, "little").hex()
            terms = (jubjub_point(bytes.fromhex(point)) for point in (r, times(challenge, case[public])))
            assert times(s, GENERATORS["skb"]) == jubjub_hex(jubjub_add(*terms))


@pytest.mark.parametrize("group", ["g1", "g2"])
def test_multiplication_on_bls12_377(group):
    def encode(point):
        parts = [point[axis] for axis in "xy"]
        parts = [part[name] for part in parts for name in ("c0", "c1")] if group == "g2" else parts
        return "".join(f"{int(part, 16):0128x}" for part in parts)

    (path,) = VECTORS.glob(f"bls12-377/*{group.upper()}*")
    for case in json.loads(path.read_text())["vectors"]:
        words = "mul", "--group", group, "--curve", "bls12-377", "-", encode(case["P"])
        assert with_secret(f"{int(case['scalar'], 16):064x}", *words) == encode(case["Q"])
