"""The public test vectors of Ethereum and the RFCs, which `third_party` finds."""

import json

import grpc
import pytest
import yaml
from harness import Daemon
from proverd.v1 import pairings_pb2 as pairings
from proverd.v1 import pairings_pb2_grpc
from proverd.v1 import verifier_pb2 as verifier
from py_ecc.bls import G2ProofOfPossession as Ethereum
from third_party import NO_VECTORS, VECTORS

if not VECTORS.is_dir():
    pytest.skip(NO_VECTORS, allow_module_level=True)

EIP, ZCASH = "POINT_ENCODING_EIP", "POINT_ENCODING_ZCASH"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    daemon = Daemon(tmp_path_factory.mktemp("vectors"))
    try:
        daemon.wait_until_serving()
        yield pairings_pb2_grpc.PairingsStub(daemon.channel)
    finally:
        daemon.kill()


def files(*patterns):
    paths = sorted(path for pattern in patterns for path in VECTORS.glob(pattern))
    assert paths, patterns
    return pytest.mark.parametrize("path", paths, ids=lambda path: str(path.relative_to(VECTORS)))


def unhex(text):
    return bytes.fromhex(text.removeprefix("0x"))


def unless_refused(call, request):
    try:
        return call(request)
    except grpc.RpcError as error:
        assert error.code() == grpc.StatusCode.INVALID_ARGUMENT
        return None


def all_valid(service, *triples):
    items = [
        {"public_keys": map(unhex, keys), "messages": map(unhex, messages), "signature": unhex(signature)}
        for keys, messages, signature in triples
    ]
    request = pairings.VerifySignaturesRequest(key_group="GROUP_G1", domain_tag=Ethereum.DST, items=items)
    results = service.VerifySignatures(request).results
    assert len(results) == len(items) and not any(result.problem.retryable for result in results)
    return all(result.verdict == verifier.VERDICT_VALID for result in results)


def aggregate(service, group, points):
    request = pairings.AggregateSignaturesRequest(group=group, points=map(unhex, points))
    response = unless_refused(service.AggregateSignatures, request)
    return response and f"0x{response.point.hex()}"


def hashed(service, group, message, tag, encoding, **more):
    request = pairings.HashToCurveRequest(group=group, message=message, domain_tag=tag, encoding=encoding, **more)
    return service.HashToCurve(request).point


def eip_point(point):
    return b"".join(int(part, 16).to_bytes(64, "big") for axis in "xy" for part in point[axis].split(","))


def check_signing(service, given, expected):
    """The daemon takes no secret keys, but its hash times the key must be the signature."""
    secret = unhex(given["privkey"])
    point = hashed(service, "GROUP_G2", unhex(given["message"]), Ethereum.DST, ZCASH)
    terms = {"data": point + secret}
    request = pairings.ComputeMsmRequest(curve="CURVE_BLS12_381", group="GROUP_G2", encoding=ZCASH, terms=terms)
    signature = service.ComputeMsm(request).point
    key = Ethereum.SkToPk(int.from_bytes(secret, "big")).hex() if any(secret) else "c0" + "00" * 47
    assert all_valid(service, ([key], [given["message"]], signature.hex())) == (expected is not None)
    assert expected is None or signature == unhex(expected)


@files("eth-bls/*/*", "eth-bls-extra/*/*")
def test_ethereums_bls_cases(service, path):
    case = (json.loads if path.suffix == ".json" else yaml.safe_load)(path.read_text())
    given, expected = case["input"], case["output"]
    match path.parent.name:
        case "verify":
            assert all_valid(service, ([given["pubkey"]], [given["message"]], given["signature"])) == expected
        case "fast_aggregate_verify":
            assert all_valid(service, (given["pubkeys"], [given["message"]], given["signature"])) == expected
        case "aggregate_verify":
            assert all_valid(service, (given["pubkeys"], given["messages"], given["signature"])) == expected
        case "batch_verify":
            each = zip(given["pubkeys"], given["messages"], given["signatures"], strict=True)
            assert all_valid(service, *(([key], [message], signature) for key, message, signature in each)) == expected
        case "aggregate":
            assert aggregate(service, "GROUP_G2", given) == expected
        case "deserialization_G1" | "deserialization_G2":
            (point,) = given.values()
            read_back = aggregate(service, f"GROUP_{path.parent.name[-2:]}", [point])
            assert read_back == (f"0x{unhex(point).hex()}" if expected else None)
        case "hash_to_G2":
            tag = b"QUUX-V01-CS02-with-BLS12381G2_XMD:SHA-256_SSWU_RO_"
            assert hashed(service, "GROUP_G2", given["msg"].encode(), tag, EIP) == eip_point(expected)
        case "sign":
            check_signing(service, given, expected)
        case other:
            pytest.fail(f"no test reads {other}")


@files("rfc9380/BLS*")
def test_hashing_to_the_curve(service, path):
    suite = json.loads(path.read_text())
    group, tag, nonuniform = f"GROUP_{suite['curve'][-2:]}", suite["dst"].encode(), not suite["randomOracle"]
    for case in suite["vectors"]:
        assert hashed(service, group, case["msg"].encode(), tag, EIP, nonuniform=nonuniform) == eip_point(case["P"])


@files("eip196-197/*Pairing*", "eip2537*/*[Pp]airing*")
def test_pairing_precompiles(service, path):
    curve = "CURVE_BN254" if "bn256" in path.name else "CURVE_BLS12_381"
    for case in json.loads(path.read_text()):
        request = pairings.ComputePairingRequest(curve=curve, encoding=EIP, pairs={"data": unhex(case["Input"])})
        response = unless_refused(service.ComputePairing, request)
        assert (response and f"{response.is_one:064x}") == case.get("Expected"), case["Name"]


@files("eip196-197/*Mul*", "eip2537*/*[Mm]ul*", "eip2537/*msm*")
def test_msm_precompiles(service, path):
    curve = "CURVE_BN254" if "bn256" in path.name else "CURVE_BLS12_381"
    group = "GROUP_G2" if "G2" in path.name else "GROUP_G1"
    for case in json.loads(path.read_text()):
        terms = {"data": unhex(case["Input"])}
        request = pairings.ComputeMsmRequest(curve=curve, group=group, encoding=EIP, terms=terms)
        response = unless_refused(service.ComputeMsm, request)
        assert (response and response.point.hex()) == case.get("Expected"), case["Name"]


@files("bls12-377/*")
def test_scalar_multiplication_on_bls12_377(service, path):
    def encode(point):
        parts = [point[axis] for axis in "xy"]
        parts = [part[name] for part in parts for name in ("c0", "c1")] if "G2" in path.name else parts
        return b"".join(int(part, 16).to_bytes(64, "big") for part in parts)

    for case in json.loads(path.read_text())["vectors"]:
        terms = {"data": encode(case["P"]) + int(case["scalar"], 16).to_bytes(32, "big")}
        group = "GROUP_G2" if "G2" in path.name else "GROUP_G1"
        request = pairings.ComputeMsmRequest(curve="CURVE_BLS12_377", group=group, encoding=EIP, terms=terms)
        assert service.ComputeMsm(request).point == encode(case["Q"])
