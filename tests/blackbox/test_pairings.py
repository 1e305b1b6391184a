"""Pairings, MSM, NTT and BLS, against py_ecc and plain Python."""

import hashlib
import json
import random

import pytest
from circuits import BN254_ORDER
from harness import eventually, failure, run
from proverd.v1 import circuits_pb2 as circuits
from proverd.v1 import circuits_pb2_grpc, jobs_pb2_grpc, pairings_pb2_grpc
from proverd.v1 import jobs_pb2 as jobs
from proverd.v1 import pairings_pb2 as pairings
from py_ecc import optimized_bls12_381, optimized_bn128
from py_ecc.bls import G2ProofOfPossession as Ethereum
from py_ecc.bls.g2_primitives import G1_to_pubkey, G2_to_signature
from py_ecc.bls.hash_to_curve import hash_to_G2

CURVES = {"bn254": optimized_bn128, "bls12-381": optimized_bls12_381}
EIP = {"curve": "CURVE_BN254", "encoding": "POINT_ENCODING_EIP"}
ONE, ZERO = f"{1:064x}\n", f"{0:064x}\n"


def word(value):
    return value.to_bytes(32, "big")


def encode(curve, group, factor):
    """factor times the generator, as EIP-197 or EIP-2537 writes it."""
    library, size = CURVES[curve], 32 if curve == "bn254" else 64
    point = library.multiply(getattr(library, group.upper()), factor % library.curve_order)
    if library.is_inf(point):
        return bytes(2 * size * int(group[1]))
    parts = [getattr(part, "coeffs", [part]) for part in library.normalize(point)]
    return b"".join(int(value).to_bytes(size, "big") for part in parts for value in part[:: -1 if size == 32 else 1])


def pairs(curve, *factors):
    return b"".join(encode(curve, "g1", a) + encode(curve, "g2", b) for a, b in factors)


def hex_file(folder, data):
    (folder / "input.hex").write_text(f"0x{data.hex()}\r\n", encoding="utf-8-sig")
    return folder / "input.hex"


@pytest.mark.parametrize("curve", CURVES)
def test_products_of_pairings_and_sums_are_right_in_process_and_on_a_daemon(curve, daemon, tmp_path):
    cancelling = [(6, 5), (0, 3), (4, 0), (-2, 15)]
    for command in (run, daemon.run):
        for factors, answer in [(cancelling, ONE), (cancelling * 3, ONE), (cancelling[:3], ZERO)]:
            assert command("pairing", "--curve", curve, hex_file(tmp_path, pairs(curve, *factors))).stdout == answer
        for group in ("g1", "g2"):
            terms = [(3, 2**256 - 1), (0, 9), (5, 0), (7, 11)]
            file = hex_file(tmp_path, b"".join(encode(curve, group, a) + word(k) for a, k in terms))
            expected = encode(curve, group, sum(a * k for a, k in terms))
            assert command("msm", "--curve", curve, "--group", group, file).stdout == f"{expected.hex()}\n"

    empty = run("pairing", "--curve", curve, hex_file(tmp_path, b""), status=0 if curve == "bn254" else 2)
    assert empty.stdout == (ONE if curve == "bn254" else "")
    good = pairs(curve, (1, 1))
    for data, cause in [(good[:-1], "truncated"), (good[:-1] + b"\0", "curve"), (b"\xff" + good[1:], "range")]:
        assert cause in run("pairing", "--curve", curve, hex_file(tmp_path, data), status=2).stderr


def test_the_value_in_gt_is_the_documented_power_of_the_reduced_pairing(tmp_path):
    printed = run("pairing", "--curve", "bn254", "--value", hex_file(tmp_path, pairs("bn254", (1, 1)))).stdout
    parts = [int(printed[start : start + 64], 16) for start in range(0, 768, 64)]
    # py_ecc's Fq12 is Fq[w] with u = w^6 - 9.
    coefficients = [0] * 12
    for index, power in enumerate([0, 2, 4, 1, 3, 5]):
        real, imaginary = parts[2 * index : 2 * index + 2]
        coefficients[power], coefficients[power + 6] = real - 9 * imaginary, imaginary
    x, library = 4965661367192848881, optimized_bn128
    assert library.FQ12(coefficients) == library.pairing(library.G2, library.G1) ** (2 * x * (6 * x * x + 3 * x + 1))


def ntt_request(values, order, **more):
    root = pow(5, (BN254_ORDER - 1) // order, BN254_ORDER)
    return root, pairings.ComputeNttRequest(curve="CURVE_BN254", values=values, root_of_unity=word(root), **more)


@pytest.mark.parametrize("odd_coset", [False, True])
def test_an_ntt_evaluates_the_polynomial_and_its_inverse_undoes_it(daemon, odd_coset):
    service, rng = pairings_pb2_grpc.PairingsStub(daemon.channel), random.Random(1)
    coefficients = [rng.randrange(BN254_ORDER) for _ in range(64)]
    data, order = b"".join(map(word, coefficients)), 128 if odd_coset else 64
    root, request = ntt_request({"data": data}, order, odd_coset=odd_coset)
    points = [pow(root, 2 * i + 1 if odd_coset else i, BN254_ORDER) for i in range(64)]
    values = b"".join(word(sum(c * x**j for j, c in enumerate(coefficients)) % BN254_ORDER) for x in points)
    assert service.ComputeNtt(request).values.data == values
    _, inverse = ntt_request({"data": values}, order, odd_coset=odd_coset, inverse=True)
    assert service.ComputeNtt(inverse).values.data == data

    for wrong, given_order, reason in [
        (data, order // 2, "OUT_OF_RANGE"),
        (data[32:], order, "MALFORMED"),
        (data[1:], order, "TRUNCATED"),
        (word(BN254_ORDER) + data[32:], order, "OUT_OF_RANGE"),
    ]:
        _, request = ntt_request({"data": wrong}, given_order, odd_coset=odd_coset)
        assert failure(lambda request=request: service.ComputeNtt(request)) == ("INVALID_ARGUMENT", reason)


def test_a_large_ntt_job_keeps_its_result_as_an_artifact_through_a_restart(serve):
    daemon, size = serve(), 1 << 18
    files, queue = circuits_pb2_grpc.CircuitsStub(daemon.channel), jobs_pb2_grpc.JobsStub(daemon.channel)
    # The polynomial X, whose values are the powers of the root.
    data = word(0) + word(1) + bytes(32 * (size - 2))
    digest = hashlib.sha256(data).hexdigest()
    upload = files.CreateUpload(
        circuits.CreateUploadRequest(kind="UPLOAD_KIND_ARTIFACT", size_bytes=len(data), sha256=digest)
    )
    chunks = (data[start : start + (1 << 20)] for start in range(0, len(data), 1 << 20))
    files.WriteUpload(circuits.WriteUploadRequest(upload_id=upload.id, data=chunk) for chunk in chunks)
    root, request = ntt_request({"sha256": digest}, size)
    submission = jobs.SubmitJobRequest(request_id="once", ntt=request)
    job_id = queue.SubmitJob(submission).id
    assert queue.SubmitJob(submission).id == job_id
    daemon.kill()

    daemon = serve()
    files, queue = circuits_pb2_grpc.CircuitsStub(daemon.channel), jobs_pb2_grpc.JobsStub(daemon.channel)
    result = eventually(lambda: queue.GetJob(jobs.GetJobRequest(job_id=job_id)).ntt.values.sha256)
    assert pairings_pb2_grpc.PairingsStub(daemon.channel).ComputeNtt(request).values.sha256 == result
    chunks = files.DownloadArtifact(circuits.DownloadArtifactRequest(sha256=result, offset=32))
    values = b"".join(chunk.data for chunk in chunks)
    assert hashlib.sha256(word(1) + values).hexdigest() == result
    assert values[:32] + values[-32:] == word(root) + word(pow(root, size - 1, BN254_ORDER))

    kept = files.CreateUpload(
        circuits.CreateUploadRequest(kind="UPLOAD_KIND_ARTIFACT", size_bytes=len(data), sha256=result)
    )
    erase = circuits.DeleteUploadRequest(upload_id=kept.id)
    assert failure(lambda: files.DeleteUpload(erase)) == ("FAILED_PRECONDITION", "WRONG_STATE")
    queue.DeleteJob(jobs.DeleteJobRequest(job_id=job_id))
    files.DeleteUpload(erase)


def test_pairings_and_sums_run_as_jobs(daemon, tmp_path):
    def as_job(data, *words, status=0):
        job_id = daemon.run(*words, "--curve", "bn254", hex_file(tmp_path, data), "--detach").stdout.strip()
        return daemon.run("job", "wait", job_id, status=status)

    assert as_job(pairs("bn254", (6, 5), (-2, 15)), "pairing").stdout == ONE
    assert as_job(b"", "pairing").stdout == ONE
    # More than one message holds.
    terms = (encode("bn254", "g1", 3) + word(5)) * 50_000
    assert as_job(terms, "msm", "--group", "g1").stdout.strip() == encode("bn254", "g1", 750_000).hex()
    assert "term 0 is not on the curve" in as_job(word(1) * 3, "msm", "--group", "g1", status=2).stderr


def test_pairing_checks_share_batches_and_each_keeps_its_answer(daemon):
    service = pairings_pb2_grpc.PairingsStub(daemon.channel)
    # The two false products are each other's inverse.
    inputs = [pairs("bn254", (6, 5), (-2, last)) for last in (15, 14, 16)]
    requests = [pairings.ComputePairingRequest(**EIP, pairs={"data": data}) for data in inputs]
    calls = [service.ComputePairing.future(requests[index % 3]) for index in range(150)]
    assert [call.result().is_one for call in calls] == [True, False, False] * 50
    assert sum(daemon.metric(f'proverd_batch_size_sum{{lane="{lane}"}}') for lane in ("main", "apart")) == 150


def test_zcash_points_are_compressed_and_their_scalars_are_not_reduced(daemon):
    library, service = optimized_bls12_381, pairings_pb2_grpc.PairingsStub(daemon.channel)

    def msm(scalar):
        terms = {"data": G1_to_pubkey(library.G1) + word(scalar)}
        fields = {"curve": "CURVE_BLS12_381", "group": "GROUP_G1", "encoding": "POINT_ENCODING_ZCASH"}
        return service.ComputeMsm(pairings.ComputeMsmRequest(**fields, terms=terms)).point

    assert [msm(k) for k in (0, 2, 3)] == [G1_to_pubkey(library.multiply(library.G1, k)) for k in (0, 2, 3)]
    assert failure(lambda: msm(library.curve_order)) == ("INVALID_ARGUMENT", "OUT_OF_RANGE")


def test_the_bls_commands_agree_with_py_ecc(daemon, tmp_path):
    keys = [Ethereum.SkToPk(secret).hex() for secret in (11, 12)]
    signatures = [Ethereum.Sign(secret, message) for secret, message in [(11, b"\1"), (12, b"\1"), (12, b"")]]
    shared, distinct = (Ethereum.Aggregate([signatures[0], other]).hex() for other in signatures[1:])
    lines = [
        {"pubkey": keys[1], "message": "", "signature": signatures[2].hex()},
        {"pubkeys": keys, "message": "0x01", "signature": shared},
        {"pubkeys": keys, "messages": ["01", ""], "signature": distinct},
        {"pubkeys": keys, "messages": ["", "01"], "signature": distinct},
        {"pubkey": keys[0][2:], "message": "01", "signature": shared},
        {"pubkey": keys[0], "signature": shared},
        {"pubkeys": [""] * 66_000, "message": "01", "signature": shared},
    ]
    (tmp_path / "lines").write_text("\n".join(map(json.dumps, lines)))
    for command in (run, daemon.run):
        assert command("bls", "verify", f"0x{keys[0]}", "01", signatures[0].hex()).stdout == "valid\n"
        assert (
            command("bls", "verify", keys[0], "01", signatures[0].hex(), "--tag", "t", status=1).stdout == "invalid\n"
        )
        assert command("bls", "verify", ",".join(keys), "01,", distinct).stdout == "valid\n"
        assert command("bls", "aggregate", signatures[0].hex(), signatures[1].hex()).stdout.strip() == shared
        assert command("bls", "aggregate", *keys).stdout.strip() == Ethereum.SkToPk(23).hex()
        hashed = G2_to_signature(hash_to_G2(b"\xab", Ethereum.DST, hashlib.sha256))
        assert command("bls", "hash", "ab").stdout.strip() == hashed.hex()
        answers = command("bls", "verify-batch", tmp_path / "lines", status=2).stdout.splitlines()
        assert [answer.split(":")[0] for answer in answers] == ["valid"] * 3 + ["invalid"] + ["refused"] * 3
