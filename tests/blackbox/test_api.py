"""The API through a stock Python client, with its default limit of 4 MiB on a message."""

import hashlib
import json
import os
import shutil
import subprocess
import threading
import time

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from harness import SLOWLY, SMALL, SMALL_BLS, eventually, failure, snarkjs
from proverd.v1 import circuits_pb2 as circuits
from proverd.v1 import circuits_pb2_grpc, jobs_pb2_grpc, prover_pb2_grpc, verifier_pb2_grpc
from proverd.v1 import common_pb2 as common
from proverd.v1 import jobs_pb2 as jobs
from proverd.v1 import prover_pb2 as prover
from proverd.v1 import verifier_pb2 as verifier

MIB = 1 << 20


def write(service, upload, data, offset=0):
    starts = range(offset, len(data), MIB)
    chunks = (circuits.WriteUploadRequest(upload_id=upload.id, offset=at, data=data[at : at + MIB]) for at in starts)
    return service.WriteUpload(chunks)


def begin_artifact(service, data):
    digest = hashlib.sha256(data).hexdigest()
    return service.CreateUpload(
        circuits.CreateUploadRequest(kind="UPLOAD_KIND_ARTIFACT", size_bytes=len(data), sha256=digest)
    )


def register(daemon, name, data):
    service = circuits_pb2_grpc.CircuitsStub(daemon.channel)
    upload = write(service, begin_artifact(service, data), data)
    service.CreateCircuit(circuits.CreateCircuitRequest(name=name, files={"key_sha256": upload.sha256}))
    request = circuits.GetCircuitRequest(name=name)
    eventually(lambda: service.GetCircuit(request).state != circuits.CIRCUIT_STATE_VALIDATING)
    return service.GetCircuit(request)


def prove_request(name, circuit, **more):
    return prover.ProveRequest(circuit={"name": name}, witness={"wtns": circuit.witness.read_bytes()}, **more)


def verify_request(name, public=None):
    files = {"proof_json": SMALL.proof.read_text(), "public_json": public or SMALL.public.read_text()}
    return verifier.VerifyRequest(circuit={"name": name}, proof={"snarkjs": files})


def test_a_key_over_four_mebibytes_is_uploaded_and_gives_a_proof(daemon, medium, outputs):
    key = medium.key.read_bytes()
    assert len(key) > 4 * MIB
    circuit = register(daemon, "medium", key)
    assert (circuit.state, circuit.wires, circuit.domain_size) == (circuits.CIRCUIT_STATE_READY, 20_002, 32_768)

    response = prover_pb2_grpc.ProverStub(daemon.channel).Prove(prove_request("medium", medium))
    assert response.key_sha256 == hashlib.sha256(key).hexdigest()
    assert json.loads(response.proof.snarkjs.public_json) == json.loads(medium.public.read_text())
    outputs[0].write_text(response.proof.snarkjs.proof_json)
    assert snarkjs("zkey", "export", "verificationkey", medium.key, medium.verifying_key)
    assert snarkjs("groth16", "verify", medium.verifying_key, medium.public, outputs[0])
    assert daemon.metric("proverd_key_loads_total") == 1


def test_an_upload_resumes_after_a_crash(serve, medium):
    key, first = medium.key.read_bytes(), serve()
    service = circuits_pb2_grpc.CircuitsStub(first.channel)
    upload = write(service, begin_artifact(service, key), key[: 8 * MIB + 100])
    assert (upload.committed_bytes, upload.complete) == (8 * MIB, False)
    unfinished = circuits.CreateCircuitRequest(name="early", files={"key_sha256": upload.sha256})
    assert failure(lambda: service.CreateCircuit(unfinished)) == ("NOT_FOUND", "NOT_FOUND")
    first.kill()

    service = circuits_pb2_grpc.CircuitsStub(serve().channel)
    assert begin_artifact(service, key) == upload
    assert write(service, upload, key, upload.committed_bytes).complete


def test_a_refused_key_leaves_a_failed_circuit_that_can_be_bound_again(daemon):
    failed = register(daemon, "c", SMALL.key.read_bytes()[:-2000])
    assert (failed.state, failed.problem.reason, failed.problem.retryable) == (
        circuits.CIRCUIT_STATE_FAILED,
        "TRUNCATED",
        False,
    )
    service = prover_pb2_grpc.ProverStub(daemon.channel)
    assert failure(lambda: service.Prove(prove_request("c", SMALL))) == ("FAILED_PRECONDITION", "WRONG_STATE")
    assert register(daemon, "c", SMALL.key.read_bytes()).state == circuits.CIRCUIT_STATE_READY
    assert failure(lambda: register(daemon, "c", SMALL_BLS.key.read_bytes())) == ("ALREADY_EXISTS", "CIRCUIT_EXISTS")


def test_bad_requests_are_refused_with_their_reasons(daemon):
    key = register(daemon, "c", SMALL.key.read_bytes()).files.key_sha256
    files, proofs = circuits_pb2_grpc.CircuitsStub(daemon.channel), prover_pb2_grpc.ProverStub(daemon.channel)
    queue, good = jobs_pb2_grpc.JobsStub(daemon.channel), prove_request("c", SMALL)
    in_use = begin_artifact(files, SMALL.key.read_bytes()).id
    cases = [
        (files.CreateUpload, circuits.CreateUploadRequest(kind="UPLOAD_KIND_WITNESS", sha256=key), "BAD_REQUEST"),
        (
            files.CreateUpload,
            circuits.CreateUploadRequest(kind="UPLOAD_KIND_WITNESS", size_bytes=2**63),
            "LIMIT_EXCEEDED",
        ),
        (files.CreateCircuit, circuits.CreateCircuitRequest(name="a'; --\n", files={"key_sha256": key}), "BAD_REQUEST"),
        (files.DeleteUpload, circuits.DeleteUploadRequest(upload_id=in_use), "WRONG_STATE"),
        (files.GetUpload, circuits.GetUploadRequest(upload_id="../../witness.key"), "NOT_FOUND"),
        (files.ListCircuits, circuits.ListCircuitsRequest(page_token="?"), "BAD_REQUEST"),
        (proofs.Prove, prover.ProveRequest(), "BAD_REQUEST"),
        (proofs.Prove, prove_request("absent", SMALL), "NOT_FOUND"),
        (proofs.Prove, prove_request("c", SMALL_BLS), "CURVE_MISMATCH"),
        (proofs.Prove, prove_request("c", SMALL, device_kind="DEVICE_KIND_FPGA"), "NO_SUCH_DEVICE"),
        (proofs.Prove, prove_request("c", SMALL, device_kind=99), "BAD_REQUEST"),
        (proofs.Prove, prover.ProveRequest(circuit={"name": "c"}, witness={"input_json": "{}"}), "WRONG_FILE_KIND"),
        (queue.SubmitJob, jobs.SubmitJobRequest(prove=prove_request("c", SMALL_BLS)), "CURVE_MISMATCH"),
        (queue.SubmitJob, jobs.SubmitJobRequest(prove=good, priority=1001), "BAD_REQUEST"),
        (queue.SubmitJob, jobs.SubmitJobRequest(prove=good, deadline={"seconds": 1}), "BAD_REQUEST"),
        (queue.SubmitJob, jobs.SubmitJobRequest(prove=good, deadline={"seconds": 2**62}), "BAD_REQUEST"),
        (queue.SubmitJob, jobs.SubmitJobRequest(prove=good, request_id="a\nb"), "BAD_REQUEST"),
        (
            queue.SubmitJob,
            jobs.SubmitJobRequest(prove={"circuit": {"name": "c"}, "witness": {"wtns_upload_id": in_use}}),
            "BAD_REQUEST",
        ),
        (queue.GetJob, jobs.GetJobRequest(job_id="\0"), "NOT_FOUND"),
    ]
    assert [failure(lambda c=call, r=request: c(r))[1] for call, request, _ in cases] == [case[2] for case in cases]
    assert not queue.ListJobs(jobs.ListJobsRequest()).jobs
    assert len(daemon.stored_files()) == 1


def test_evm_words_are_a_proof_that_snarkjs_accepts(daemon, outputs):
    register(daemon, "c", SMALL.key.read_bytes())
    request = prove_request("c", SMALL, encoding="PROOF_ENCODING_EVM")
    evm = prover_pb2_grpc.ProverStub(daemon.channel).Prove(request).proof.evm
    words = [str(int.from_bytes((evm.proof + evm.public_signals)[at : at + 32], "big")) for at in range(0, 320, 32)]
    assert words[8:] == json.loads(SMALL.public.read_text())
    b = [[words[3], words[2]], [words[5], words[4]], ["1", "0"]]
    outputs[0].write_text(json.dumps({"pi_a": [*words[:2], "1"], "pi_b": b, "pi_c": [*words[6:8], "1"]}))
    assert snarkjs("groth16", "verify", SMALL.verifying_key, SMALL.public, outputs[0])


def test_each_item_of_a_batch_or_a_stream_gets_its_own_answer(daemon):
    register(daemon, "c", SMALL.verifying_key.read_bytes())
    service = verifier_pb2_grpc.VerifierStub(daemon.channel)
    requests = [
        verify_request("c"),
        verify_request("c", "[1, 2]"),
        verify_request("c", "[1]"),
        verify_request("d"),
    ] * 10
    expected = [verifier.VERDICT_VALID, verifier.VERDICT_INVALID, "PUBLIC_COUNT_MISMATCH", "NOT_FOUND"] * 10
    batch = service.BatchVerify(verifier.BatchVerifyRequest(requests=requests)).results
    stream = service.StreamVerify(
        verifier.StreamVerifyRequest(requests=requests[at : at + 7]) for at in range(0, 40, 7)
    )
    for results in (batch, stream):
        assert [result.problem.reason or result.response.verdict for result in results] == expected


def test_lists_come_in_pages(daemon):
    for name in "bdace":
        register(daemon, name, SMALL.verifying_key.read_bytes())
    service, pages, token = circuits_pb2_grpc.CircuitsStub(daemon.channel), [], ""
    while token or not pages:
        page = service.ListCircuits(circuits.ListCircuitsRequest(page_size=2, page_token=token))
        pages.append("".join(circuit.name for circuit in page.circuits))
        token = page.next_page_token
    assert pages == ["ab", "cd", "e"]


@pytest.mark.slow
def test_a_watch_gives_the_state_first_then_phases_then_the_result(serve, slow):
    daemon = serve(*SLOWLY)
    daemon.run("circuit", "add", "slow", slow.key)
    ahead, job_id = daemon.submit("slow", slow), daemon.submit("slow", slow)
    service = jobs_pb2_grpc.JobsStub(daemon.channel)
    watch = service.WatchJob(jobs.WatchJobRequest(job_id=job_id))
    assert next(watch).state == jobs.JOB_STATE_QUEUED
    service.CancelJob(jobs.CancelJobRequest(job_id=ahead))
    *changes, last = watch
    phases = [job.phase for job in changes if job.phase]
    assert common.PHASE_COMPUTE in phases and phases == sorted(phases)
    assert last.prove.proof.snarkjs.proof_json
    assert list(service.WatchJob(jobs.WatchJobRequest(job_id=job_id))) == [last]
    service.DeleteJob(jobs.DeleteJobRequest(job_id=job_id))
    assert failure(lambda: service.GetJob(jobs.GetJobRequest(job_id=job_id)))[0] == "NOT_FOUND"


def test_small_calls_are_answered_during_a_proof_and_a_disconnect_cancels_it(serve, slow):
    daemon = serve(*SLOWLY)
    daemon.run("circuit", "add", "slow", slow.key)
    register(daemon, "c", SMALL.verifying_key.read_bytes())
    witness = slow.witness.read_bytes()
    parts = [{"request": {"circuit": {"name": "slow"}}}]
    parts += [{"wtns_chunk": witness[at : at + MIB]} for at in range(0, len(witness), MIB)]
    call = prover_pb2_grpc.ProverStub(daemon.channel).StreamProve(prover.StreamProveRequest(**part) for part in parts)
    assert any(event.phase == common.PHASE_COMPUTE for event in call)

    assert verifier_pb2_grpc.VerifierStub(daemon.channel).Verify(verify_request("c")).verdict == verifier.VERDICT_VALID
    health = health_pb2_grpc.HealthStub(daemon.channel).Check(
        health_pb2.HealthCheckRequest(service="proverd.v1.Prover")
    )
    assert health.status == health.SERVING
    call.cancel()
    eventually(lambda: daemon.metric('proverd_device_programs_total{device="cpu-0",outcome="cancelled"}'))
    assert daemon.metric('proverd_proofs_total{outcome="proved"}') == 0
    assert daemon.metric('proverd_rpcs_total{code="Cancelled",method="proverd.v1.Prover/StreamProve"}') == 1


@pytest.mark.slow
def test_grpcurl_lists_the_services_and_verifies_a_proof(daemon):
    if not shutil.which("grpcurl") and not os.environ.get("CI"):
        pytest.skip("grpcurl is not installed")

    def grpcurl(*words, data=None):
        command = ["grpcurl", "-plaintext", *(["-d", "@"] if data else []), daemon.address, *words]
        return subprocess.run(command, input=data, capture_output=True, text=True, check=True, timeout=60).stdout

    served = [f"proverd.v1.{name}" for name in ("Circuits", "Devices", "Jobs", "Pairings", "Prover", "Verifier")]
    assert grpcurl("list").split() == ["grpc.health.v1.Health", *served]
    register(daemon, "c", SMALL.verifying_key.read_bytes())
    files = {"proof_json": SMALL.proof.read_text(), "public_json": SMALL.public.read_text()}
    request = json.dumps({"circuit": {"name": "c"}, "proof": {"snarkjs": files}})
    assert json.loads(grpcurl("proverd.v1.Verifier/Verify", data=request))["verdict"] == "VERDICT_VALID"


def test_a_client_that_does_not_read_holds_up_no_one_else(daemon):
    register(daemon, "c", SMALL.verifying_key.read_bytes())
    small_windows = [("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 1024), ("grpc.enable_http_proxy", 0)]
    message = verifier.StreamVerifyRequest(requests=[verify_request("c", "[]")] * 100)
    with grpc.insecure_channel(daemon.address, small_windows) as channel:
        unread = verifier_pb2_grpc.VerifierStub(channel).StreamVerify(iter([message] * 2000))
        counts = [0]

        def has_stalled():
            time.sleep(0.3)
            counts.append(daemon.metric('proverd_verifications_total{kind="proof",outcome="refused"}'))
            return 0 < counts[-1] == counts[-2] < 200_000

        eventually(has_stalled)
        answer = verifier_pb2_grpc.VerifierStub(daemon.channel).Verify(verify_request("c"), timeout=60)
        assert answer.verdict == verifier.VERDICT_VALID
        unread.cancel()


def test_messages_count_against_the_memory_budget(serve):
    daemon = serve("--memory-budget", "128MiB")
    register(daemon, "c", SMALL.verifying_key.read_bytes())
    service, release = verifier_pb2_grpc.VerifierStub(daemon.channel), threading.Event()
    large = verify_request("c", SMALL.public.read_text() + " " * (3 * MIB - 1000))

    def one_message_then_silence():
        yield large
        release.wait(120)

    # A sixteenth of the budget holds two such messages. A call keeps its own until its request has ended.
    codec = verifier.VerifyRequest.SerializeToString, verifier.VerifyResponse.FromString
    unended_verify = daemon.channel.stream_unary("/proverd.v1.Verifier/Verify", *codec)
    calls = [unended_verify.future(one_message_then_silence()) for _ in range(3)]
    [refused] = eventually(lambda: [call for call in calls if call.done()])
    assert failure(refused.result) == ("RESOURCE_EXHAUSTED", "OVERLOADED")
    release.set()
    assert [call.result().verdict for call in calls if call is not refused] == [verifier.VERDICT_VALID] * 2
    assert service.Verify(large).verdict == verifier.VERDICT_VALID

    with pytest.raises(grpc.RpcError, match="limit of 16384 items"):
        service.BatchVerify(verifier.BatchVerifyRequest(requests=[{}] * 100_000))
