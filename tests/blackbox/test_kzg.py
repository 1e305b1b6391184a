"""KZG for blobs: against py_ecc under a small setup whose secret is known, and on Ethereum's vectors."""

import hashlib
import json
import math
import random
from functools import cache

import grpc
import pytest
import third_party
import yaml
from google.rpc import error_details_pb2
from grpc_status import rpc_status
from harness import SMALL_BLS, Daemon, failure, run
from proverd.v1 import circuits_pb2 as circuits
from proverd.v1 import circuits_pb2_grpc, pairings_pb2_grpc
from proverd.v1 import kzg_pb2 as kzg
from proverd.v1 import verifier_pb2 as verifier
from py_ecc.bls.g2_primitives import G1_to_pubkey, G2_to_signature
from py_ecc.optimized_bls12_381 import G1, G2, multiply
from py_ecc.optimized_bls12_381 import curve_order as ORDER

VECTORS = third_party.VECTORS / "eip4844"
needs_vectors = pytest.mark.skipif(not VECTORS.is_dir(), reason=third_party.NO_VECTORS)

SIZE, TAU = 8, random.Random(4844).randrange(ORDER)
ROOTS = [pow(7, (ORDER - 1) // SIZE * power, ORDER) for power in range(SIZE)]
BLOB_ROOTS = [ROOTS[int(f"{index:03b}"[::-1], 2)] for index in range(SIZE)]
SMALL, MAINNET = {"name": "small"}, {"name": "mainnet"}


def word(value):
    return value.to_bytes(32, "big")


def prefixed(data):
    return f"0x{data.hex()}"


@cache
def in_g1(scalar):
    return bytes(G1_to_pubkey(multiply(G1, scalar % ORDER)))


def lagrange_at_tau(root):
    return math.prod((TAU - other) * pow(root - other, -1, ORDER) for other in ROOTS if other != root)


LISTS = {
    "g1_lagrange": [in_g1(lagrange_at_tau(root)) for root in ROOTS],
    "g2_monomial": [G2_to_signature(multiply(G2, TAU**power % ORDER)) for power in range(3)],
    "g1_monomial": [in_g1(TAU**power) for power in range(SIZE)],
}
LINES = [str(SIZE), "3", *(point.hex() for points in LISTS.values() for point in points)]
TEXT = "\n".join(LINES) + "\n"


class Blob:
    """A random polynomial by its coefficients, and what EIP-4844 makes of it."""

    def __init__(self, seed, length=SIZE):
        self.coefficients = [random.Random(f"{seed}/{index}").randrange(ORDER) for index in range(length)]
        self.data = b"".join(word(self.at(root)) for root in BLOB_ROOTS)
        self.commitment = in_g1(self.at(TAU))
        self.versioned_hash = b"\1" + hashlib.sha256(self.commitment).digest()[1:]
        transcript = b"FSBLOBVERIFY_V1_" + SIZE.to_bytes(16, "big") + self.data + self.commitment
        self.challenge = int.from_bytes(hashlib.sha256(transcript).digest(), "big") % ORDER

    def at(self, x):
        return sum(coefficient * x**power for power, coefficient in enumerate(self.coefficients)) % ORDER

    def proof(self, z=None):
        z = self.challenge if z is None else z
        return in_g1((self.at(TAU) - self.at(z)) * pow(TAU - z, -1, ORDER))

    def opening(self, z):
        """In the order of `kzg verify`."""
        values = {"commitment": self.commitment, "z": word(z), "y": word(self.at(z)), "proof": self.proof(z)}
        return {name: prefixed(value) for name, value in values.items()}


BLOB, OTHER = Blob(1), Blob(2)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kzg")
    (folder / "setup.txt").write_text(TEXT)
    (folder / "blob").write_bytes(BLOB.data)
    return folder


@pytest.fixture(scope="module")
def server(folder):
    daemon = Daemon(folder)
    try:
        daemon.wait_until_serving()
        daemon.run("circuit", "add", "small", folder / "setup.txt")
        if VECTORS.is_dir():
            daemon.run("circuit", "add", "mainnet", VECTORS / "trusted_setup.txt")
        yield daemon
    finally:
        daemon.kill()
    assert "panicked" not in daemon.log.read_text()


@pytest.fixture
def service(server):
    return pairings_pb2_grpc.PairingsStub(server.channel)


def refused(call, request):
    """The reason and the field."""
    with pytest.raises(grpc.RpcError) as caught:
        call(request)
    info, bad = error_details_pb2.ErrorInfo(), error_details_pb2.BadRequest()
    for detail in rpc_status.from_call(caught.value).details:
        assert detail.Unpack(info) or detail.Unpack(bad)
    return info.reason, bad.field_violations[0].field


def answers(service, setup, items):
    """For each item a verdict, or the reason and the field."""
    results = service.VerifyOpenings(kzg.VerifyOpeningsRequest(setup=setup, items=items)).results
    return [
        (result.problem.reason, result.problem.field)
        if result.HasField("problem")
        else result.response.verdict == verifier.VERDICT_VALID
        for result in results
    ]


@pytest.mark.parametrize("place", ["in-process", "sent", "registered"])
def test_the_commands_give_what_py_ecc_does(place, server, folder):
    command = run if place == "in-process" else server.run
    setup, blob = ["--setup", "small" if place == "registered" else folder / "setup.txt"], folder / "blob"
    digest = hashlib.sha256(TEXT.encode()).hexdigest()
    commitment, versioned_hash = prefixed(BLOB.commitment), prefixed(BLOB.versioned_hash)
    assert command("kzg", "commit", *setup, blob, blob).stdout == f"{commitment} {versioned_hash}\n" * 2

    common = {"versioned_hash": versioned_hash, "key_sha256": digest, "ran": {"msm-g1": ["cpu"]}}
    for flags, z in [([], BLOB.challenge), (["--commitment", commitment], BLOB.challenge), (["--z", "00" * 32], 0)]:
        assert json.loads(command("kzg", "prove", *setup, blob, *flags, "--json").stdout) == BLOB.opening(z) | common
    printed = command("kzg", "prove", *setup, blob, "--z", word(ROOTS[3]).hex()).stdout
    assert dict(map(str.split, printed.splitlines())) == BLOB.opening(ROOTS[3]) | {"versioned_hash": versioned_hash}

    verdict = json.loads(command("kzg", "verify", *setup, *BLOB.opening(5).values(), "--json").stdout)
    assert verdict == {"verdict": "valid", "key_sha256": digest, "ran": {"msm-g1": ["cpu"], "pairing": ["cpu"]}}
    false = BLOB.opening(5) | {"y": word(1).hex()}
    assert command("kzg", "verify", *setup, *false.values(), status=1).stdout == "invalid\n"
    assert command("kzg", "verify", *setup, "--blob", blob, commitment, BLOB.proof().hex()).stdout == "valid\n"
    command("kzg", "verify", *setup, "--blob", blob, commitment, BLOB.proof(5).hex(), status=1)
    assert "z is out of range" in command("kzg", "prove", *setup, blob, "--z", word(ORDER).hex(), status=2).stderr
    assert "COMMITMENT Z Y PROOF" in command("kzg", "verify", *setup, commitment, commitment, status=2).stderr


@pytest.mark.slow
def test_the_rtl_does_the_sums_and_the_pairing(folder):
    run("rtl", "build")
    flags = ["--setup", folder / "setup.txt", "--device", "rtl", "--json"]
    opened = json.loads(run("kzg", "prove", *flags, folder / "blob").stdout)
    assert opened.items() >= BLOB.opening(BLOB.challenge).items() and opened["ran"] == {"msm-g1": ["rtl"]}
    # A constant's proof is at infinity, and so are both sums of its check.
    false = BLOB.opening(5) | {"y": word(1).hex()}
    for opening, status in [(BLOB.opening(5), 0), (Blob(3, length=1).opening(5), 0), (false, 1)]:
        verdict = json.loads(run("kzg", "verify", *flags, *opening.values(), status=status).stdout)
        assert verdict["ran"] == {"msm-g1": ["rtl"], "pairing": ["rtl"]}


def test_an_item_gets_the_answer_that_it_would_get_alone(server, service):
    def of(blob, /, **changes):
        return {"commitment": blob.commitment, "proof": blob.proof(), "blob": blob.data} | changes

    def at(z, y):
        return {"commitment": BLOB.commitment, "proof": BLOB.proof(5), "evaluation": {"z": z, "y": y}}

    cases = [
        *((of(blob), True) for blob in (BLOB, OTHER, Blob(3, length=1), Blob(4, length=0))),
        (at(word(5), word(BLOB.at(5))), True),
        (at(word(6), word(BLOB.at(5))), False),
        (of(BLOB, blob=OTHER.data), False),
        (of(BLOB, proof=in_g1(0)), False),
        (of(BLOB, blob=BLOB.data[:-1]), ("MALFORMED", "blob")),
        (of(BLOB, blob=b""), ("MALFORMED", "blob")),
        (of(BLOB, blob=BLOB.data[32:] + word(ORDER)), ("OUT_OF_RANGE", "blob")),
        (of(BLOB, commitment=b"\x80" + bytes(47)), ("NOT_IN_SUBGROUP", "commitment")),
        (of(BLOB, proof=b"\x80" + bytes(46) + b"\1"), ("NOT_ON_CURVE", "proof")),
        (of(BLOB, proof=b"\xe0" + bytes(47)), ("MALFORMED", "proof")),
        (at(word(ORDER + 5), word(BLOB.at(5))), ("OUT_OF_RANGE", "z")),
        (at(word(5), b"\1"), ("MALFORMED", "y")),
        ({"commitment": BLOB.commitment, "proof": BLOB.proof()}, ("MALFORMED", "claim")),
    ]
    assert [answers(service, SMALL, [item]) for item, _ in cases] == [[answer] for _, answer in cases]

    def batches():
        return sum(server.metric(f'proverd_batch_size_count{{lane="{lane}"}}') for lane in ("main", "apart"))

    mixed, before = random.Random(1).choices(cases, k=300), batches()
    assert answers(service, SMALL, [item for item, _ in mixed]) == [answer for _, answer in mixed]
    assert 0 < batches() - before < len(mixed) / 2
    assert server.metric('proverd_verifications_total{kind="opening",outcome="invalid"}') > 0
    too_many = kzg.VerifyOpeningsRequest(setup=SMALL, items=[{}] * 4097)
    assert refused(service.VerifyOpenings, too_many) == ("LIMIT_EXCEEDED", "items")


def test_a_request_for_a_proof_names_what_is_wrong(service):
    for fields, answer in [
        ({"setup": None}, ("BAD_REQUEST", "setup")),
        ({"blob": BLOB.data * 2}, ("MALFORMED", "blob")),
        ({"z": b""}, ("MALFORMED", "z")),
        ({"commitment": b""}, ("MALFORMED", "commitment")),
        ({"commitment": OTHER.commitment}, ("INPUT_MISMATCH", "commitment")),
    ]:
        assert refused(service.OpenBlob, kzg.OpenBlobRequest(**{"setup": SMALL, "blob": BLOB.data} | fields)) == answer


def test_a_batch_file_gets_an_answer_for_each_line(server, folder, tmp_path):
    sent = {"commitment": prefixed(BLOB.commitment), "proof": prefixed(BLOB.proof())}
    cases = [
        (json.loads(server.run("kzg", "prove", "--setup", "small", folder / "blob", "--json").stdout), "valid"),
        (sent | {"blob": BLOB.data.hex()}, "valid"),
        (sent | {"blob_file": "blob"}, "valid"),
        ({f"kzg_{name}": value for name, value in sent.items()} | {"blob": prefixed(OTHER.data)}, "invalid"),
        (sent | {"blob_file": "absent"}, "refused: line 5: absent: No such file"),
        (sent | {"blob_file": "-"}, "refused: line 6: -: a blob_file must be a plain file"),
        (sent | {"blob": "00"}, "refused: line 7: the blob has a length of 1 bytes; it should have 256"),
        (BLOB.opening(5) | {"blob_file": "blob"}, "refused: line 8: the line's JSON is broken: it needs just one"),
        (BLOB.opening(5) | {"versioned_hash": OTHER.versioned_hash.hex()}, "refused: line 9: the versioned hash"),
        (OTHER.opening(5), "valid"),
    ]
    (tmp_path / "batch").write_text("".join(json.dumps(line) + "\n" for line, _ in cases))
    for command in (run, server.run):
        done = command("kzg", "verify-batch", "--setup", "setup.txt", tmp_path / "batch", status=2, cwd=folder)
        for printed, (_, start) in zip(done.stdout.splitlines(), cases, strict=True):
            assert printed.startswith(start)


def test_files_are_read_as_people_save_them(server, folder, tmp_path):
    expected, digits = prefixed(BLOB.commitment), BLOB.data.hex()
    blobs = [
        digits.encode(),
        f"0x{digits.upper()}\r\n".encode("utf-8-sig"),
        f'"0x{digits}"\n'.encode("utf-16"),
        BLOB.data.hex("\n", 30).encode(),
    ]
    for index, data in enumerate(blobs):
        (tmp_path / f"{index}.hex").write_bytes(data)
    printed = server.run("kzg", "commit", "--setup", "small", *tmp_path.glob("*.hex")).stdout
    assert printed.split()[::2] == [expected] * len(blobs)

    text = b"0123456789abcdef and then prose." * SIZE
    (tmp_path / "raw").write_bytes(text)
    (tmp_path / "hex").write_text(text.hex())
    printed = server.run("kzg", "commit", "--setup", "small", tmp_path / "raw", tmp_path / "hex").stdout
    assert len(set(printed.splitlines())) == 1
    (tmp_path / "cut").write_text(digits[:-1])
    assert (
        "cut: the blob is truncated"
        in server.run("kzg", "commit", "--setup", "small", tmp_path / "cut", status=2).stderr
    )

    older = "\n".join(LINES[:-SIZE]) + "\n"
    as_json = json.dumps({name: list(map(prefixed, points)) for name, points in sorted(LISTS.items())}, indent=2)
    for data, exported in [
        (older.encode(), older),
        (("\r\n" + "\r\n\r\n".join(LINES)).encode("utf-8-sig"), TEXT),
        (TEXT.encode("utf-16"), TEXT),
        (as_json.encode(), TEXT),
    ]:
        (tmp_path / "setup").write_bytes(data)
        assert run("kzg", "commit", "--setup", "setup", folder / "blob", cwd=tmp_path).stdout.startswith(expected)
        server.run("circuit", "add", "saved", tmp_path / "setup", "--replace")
        assert server.run("circuit", "export", "saved").stdout == exported


def test_a_setup_is_registered_like_a_key_and_checked_in_full(server, folder, tmp_path):
    shown = json.loads(server.run("circuit", "add", "small", folder / "setup.txt", "--json").stdout)
    wanted = {"format": "eip4844-setup", "system": "kzg", "curve": "bls12-381", "domain_size": SIZE, "resident": True}
    assert shown.items() >= wanted.items() and "wires" not in shown
    assert ["small", "ready", "kzg"] in [line.split()[:3] for line in server.run("circuit", "list").stdout.splitlines()]

    for lines, cause in [
        ([*LINES[:2], LINES[3], LINES[2], *LINES[4:]], "not the Lagrange points"),
        ([*LINES[:-1], LINES[-2]], "monomial points are not the powers"),
        (LINES[:-1], "truncated"),
    ]:
        (tmp_path / "bad.txt").write_text("\n".join(lines))
        assert cause in server.run("circuit", "add", "bad", tmp_path / "bad.txt", status=2).stderr

    # The API does not guess the format.
    files = {"key_sha256": shown["key_sha256"]}
    replace = circuits_pb2_grpc.CircuitsStub(server.channel).ReplaceCircuit
    assert refused(replace, circuits.ReplaceCircuitRequest(name="bad", files=files)) == ("WRONG_FILE_KIND", "key")


def test_a_setup_and_a_circuits_key_do_not_pass_for_each_other(server, service, folder, outputs):
    server.run("circuit", "add", "groth16", SMALL_BLS.verifying_key)
    for command, setup in [(run, folder / "setup.txt"), (server.run, "small")]:
        for words in [
            ["prove", setup, SMALL_BLS.witness, *outputs],
            ["verify", setup, SMALL_BLS.public, SMALL_BLS.proof],
            ["verify-batch", setup, SMALL_BLS.proof],
        ]:
            assert "the key is a KZG setup" in command(*words, status=2).stderr
    assert "KZG setup" in server.run("prove", "small", SMALL_BLS.witness, "--detach", status=2).stderr
    for key, found in [(SMALL_BLS.key, ".zkey"), (SMALL_BLS.verifying_key, "JSON"), ("groth16", "groth16 key")]:
        message = server.run("kzg", "commit", "--setup", key, folder / "blob", status=2).stderr
        assert "should be a KZG setup" in message and found in message
    request = kzg.VerifyOpeningsRequest(setup={"name": "groth16"})
    assert failure(lambda: service.VerifyOpenings(request)) == ("INVALID_ARGUMENT", "PROTOCOL_MISMATCH")
    assert "No such file" in run("kzg", "commit", "--setup", "trusted_setup.txt", "blob", status=2, cwd=folder).stderr


def unhex(value):
    return bytes.fromhex(value.removeprefix("0x")) if isinstance(value, str) else list(map(unhex, value))


def vector(path):
    case = yaml.load(path.read_text(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return {name: unhex(value) for name, value in case["input"].items()}, case["output"]


def all_valid(service, items):
    """As c-kzg answers a batch."""
    found = answers(service, MAINNET, items)
    assert len(found) == len(items)
    return all(found) if all(isinstance(answer, bool) for answer in found) else None


def ckzg_function(service, name, given):
    match name:
        case "blob_to_kzg_commitment":
            return prefixed(service.CommitToBlob(kzg.CommitToBlobRequest(setup=MAINNET, **given)).commitment)
        case "compute_kzg_proof":
            opened = service.OpenBlob(kzg.OpenBlobRequest(setup=MAINNET, **given))
            return [prefixed(opened.proof), prefixed(opened.evaluation.y)]
        case "compute_blob_kzg_proof":
            return prefixed(service.OpenBlob(kzg.OpenBlobRequest(setup=MAINNET, **given)).proof)
        case "verify_kzg_proof":
            evaluation = {"z": given.pop("z"), "y": given.pop("y")}
            return all_valid(service, [given | {"evaluation": evaluation}])
        case "verify_blob_kzg_proof":
            return all_valid(service, [given])
        case "verify_blob_kzg_proof_batch":
            each = zip(given["blobs"], given["commitments"], given["proofs"], strict=True)
            return all_valid(service, [{"blob": b, "commitment": c, "proof": p} for b, c, p in each])
    pytest.fail(f"no test reads {name}")


@needs_vectors
@pytest.mark.parametrize("path", sorted(VECTORS.glob("*/*")), ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_ethereums_vectors(service, path):
    given, expected = vector(path)
    try:
        assert ckzg_function(service, path.parent.name, given) == expected
    except grpc.RpcError as error:
        assert error.code() == grpc.StatusCode.INVALID_ARGUMENT and expected is None


@needs_vectors
def test_a_batch_of_blobs_may_be_longer_than_a_message(server, tmp_path):
    given, _ = vector(VECTORS / "verify_blob_kzg_proof/correct_proof_2.yaml")
    (tmp_path / "blob").write_bytes(given["blob"])
    inline = {name: prefixed(value) for name, value in given.items()}
    named = {"commitment": inline["commitment"], "proof": inline["proof"], "blob_file": str(tmp_path / "blob")}
    lines = [*[named] * 70, named | {"proof": inline["commitment"]}, *[inline] * 35]
    (tmp_path / "batch").write_text("\n".join(map(json.dumps, lines)))
    printed = server.run("kzg", "verify-batch", "--setup", "mainnet", tmp_path / "batch", status=1).stdout
    assert printed.split() == ["valid"] * 70 + ["invalid"] + ["valid"] * 35
    assert (
        server.run("circuit", "export", "mainnet").stdout.split() == (VECTORS / "trusted_setup.txt").read_text().split()
    )


def test_no_opening_is_verified_under_a_setup_with_a_small_secret(tmp_path):
    toy = TEXT.replace(LISTS["g2_monomial"][1].hex(), G2_to_signature(multiply(G2, 1337)).hex())
    (tmp_path / "toy.txt").write_text(toy)
    # With the secret, any commitment opens to any value: here that of 5 to 6, at 7.
    forged = [in_g1(5), word(7), word(6), in_g1((5 - 6) * pow(1337 - 7, -1, ORDER))]
    words = ["kzg", "verify", "--setup", tmp_path / "toy.txt", *map(prefixed, forged)]
    assert "forge" in run(*words, status=2).stderr
    assert run(*words, "--allow-forgeable-key").stdout == "valid\n"
