"""What a client can hold by doing nothing: memory, streams and connections."""

import queue
import re
import resource
import socket
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import grpc
import harness
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from harness import SMALL, eventually, failure
from proverd.v1 import (
    circuits_pb2,
    circuits_pb2_grpc,
    jobs_pb2,
    jobs_pb2_grpc,
    prover_pb2,
    prover_pb2_grpc,
    verifier_pb2,
    verifier_pb2_grpc,
)

pytestmark = pytest.mark.slow

MIB = 1 << 20
BN254_ORDER = 21888242871839275222246405745257275088548364400416034343698204186575808495617
PROVE = prover_pb2.ProveRequest(circuit={"name": "small"}, witness={"wtns": SMALL.witness.read_bytes()})
OWN_CONNECTION = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
SMALL_WINDOWS = [*OWN_CONNECTION, ("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 1024)]


def verify_request(padding=0):
    files = {"proof_json": SMALL.proof.read_text(), "public_json": SMALL.public.read_text() + " " * padding}
    return verifier_pb2.VerifyRequest(circuit={"name": "small"}, proof={"snarkjs": files})


def verifies(channel, padding=0):
    answer = verifier_pb2_grpc.VerifierStub(channel).Verify(verify_request(padding), timeout=120)
    return answer.verdict == verifier_pb2.VERDICT_VALID


def unless_overloaded(call):
    try:
        return call()
    except grpc.RpcError as error:
        assert error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        time.sleep(0.1)


def calls_ended(daemon, method, code):
    return daemon.metric(f'proverd_rpcs_total{{code="{code}",method="proverd.v1.{method}"}}')


def memory_mib(daemon, field):
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s+(\d+)", status)[1]) >> 10


def connect(address):
    host, port = address.split(":")
    return socket.create_connection((host, int(port)), timeout=120)


@pytest.fixture
def start(serve):
    """Starts a daemon that has the circuit `small`."""

    def start(*flags):
        daemon = serve(*flags)
        daemon.run("circuit", "add", "small", SMALL.key)
        return daemon

    return start


def test_idle_streams_hold_no_messages_and_stay_usable(start):
    daemon = start("--memory-budget", "128MiB")
    verifier = verifier_pb2_grpc.VerifierStub(daemon.channel)
    large = verifier_pb2.StreamVerifyRequest(requests=[verify_request(2 * MIB)])
    before = memory_mib(daemon, "VmRSS")
    streams = []
    for _ in range(50):
        messages = queue.Queue()
        messages.put(large)
        answers = verifier.StreamVerify(iter(messages.get, None), timeout=300)
        assert next(answers).response.verdict == verifier_pb2.VERDICT_VALID
        streams.append((messages, answers))
    assert verifies(daemon.channel, 2 * MIB)
    assert memory_mib(daemon, "VmRSS") - before < 64

    for messages, answers in streams:
        messages.put(verifier_pb2.StreamVerifyRequest(requests=[verify_request()]))
        messages.put(None)
        assert [answer.response.verdict for answer in answers] == [verifier_pb2.VERDICT_VALID]


def test_unread_results_stay_within_the_budget_and_give_way(start):
    daemon = start("--memory-budget", "256MiB")
    jobs = jobs_pb2_grpc.JobsStub(daemon.channel)
    values = b"".join(index.to_bytes(32, "big") for index in range(1 << 16))
    root = pow(5, (BN254_ORDER - 1) >> 16, BN254_ORDER).to_bytes(32, "big")
    ntt = {"curve": "CURVE_BN254", "values": {"data": values}, "root_of_unity": root}
    job_id = jobs.SubmitJob(jobs_pb2.SubmitJobRequest(ntt=ntt)).id
    *_, finished = jobs.WatchJob(jobs_pb2.WatchJobRequest(job_id=job_id))
    assert len(finished.ntt.values.data) == len(values)

    with grpc.insecure_channel(daemon.address, SMALL_WINDOWS) as channel:
        watch = jobs_pb2_grpc.JobsStub(channel).WatchJob
        unread = [watch(jobs_pb2.WatchJobRequest(job_id=job_id)) for _ in range(150)]
        eventually(lambda: calls_ended(daemon, "Jobs/WatchJob", "ResourceExhausted"))
        get_job = jobs_pb2.GetJobRequest(job_id=job_id)
        assert eventually(lambda: unless_overloaded(lambda: jobs.GetJob(get_job))) == finished
        assert memory_mib(daemon, "VmHWM") < 256
        # Each call ends with the whole result or as overloaded, also the one that gave way halfway.
        assert all(unless_overloaded(lambda call=call: list(call)) in ([finished], None) for call in unread)


def test_unread_verdicts_stay_within_the_budget_and_give_way(start):
    daemon = start("--memory-budget", "256MiB")
    empty_items = verifier_pb2.StreamVerifyRequest(requests=[{}] * 4096)
    with grpc.insecure_channel(daemon.address, SMALL_WINDOWS) as channel:
        stream_verify = verifier_pb2_grpc.VerifierStub(channel).StreamVerify
        _unread = [stream_verify(iter([empty_items] * 2)) for _ in range(200)]
        eventually(lambda: calls_ended(daemon, "Verifier/StreamVerify", "ResourceExhausted"))
        eventually(lambda: unless_overloaded(lambda: verifies(daemon.channel, 2 * MIB)))
        assert memory_mib(daemon, "VmHWM") < 256


def test_an_upload_that_trickles_leaves_room_for_proofs_and_gives_way_to_another(start):
    daemon = start("--memory-budget", "160MiB")
    circuits = circuits_pb2_grpc.CircuitsStub(daemon.channel)
    prover = prover_pb2_grpc.ProverStub(daemon.channel)
    upload = circuits.CreateUpload(circuits_pb2.CreateUploadRequest(kind="UPLOAD_KIND_WITNESS", size_bytes=8 * MIB))
    ended = threading.Event()

    def trickle():
        while not ended.wait(0.2):
            yield circuits_pb2.WriteUploadRequest(upload_id=upload.id, data=b"x")

    writing = circuits.WriteUpload.future(trickle(), timeout=300)
    time.sleep(1)
    prover.Prove(PROVE)
    assert not writing.done()

    # It has all the memory that uploads may take, so either it or another must give way.
    empty = circuits_pb2.WriteUploadRequest(upload_id=upload.id)
    eventually(lambda: unless_overloaded(lambda: circuits.WriteUpload(iter([empty]))) and writing.done())
    ended.set()
    assert failure(writing.result) == ("RESOURCE_EXHAUSTED", "OVERLOADED")


@pytest.fixture
def open_files(tmp_path, monkeypatch):
    """Sets the soft and hard limits of the daemons that are started afterwards."""

    def limit(soft, hard):
        script = tmp_path / "limited"
        script.write_text(f'#!/bin/sh\nulimit -Sn {soft} && ulimit -Hn {hard} && exec "{harness.BINARY}" "$@"\n')
        script.chmod(0o755)
        monkeypatch.setattr(harness, "BINARY", str(script))

    return limit


def test_idle_connections_shut_out_neither_probes_nor_callers(start, open_files):
    open_files(128, 256)
    daemon = start()
    assert resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE) == (256, 256)
    messages = queue.Queue()
    answers = verifier_pb2_grpc.VerifierStub(daemon.channel).StreamVerify(iter(messages.get, None), timeout=300)
    answers.initial_metadata()

    with ExitStack() as idle:
        for address in [daemon.address, daemon.started["http"]] * 300:
            idle.enter_context(connect(address))
        assert daemon.get("/readyz")[0] == 200
        channel = idle.enter_context(grpc.insecure_channel(daemon.address, OWN_CONNECTION))
        assert verifies(channel)
        daemon.run("job", "wait", daemon.submit("small", SMALL))

    messages.put(verifier_pb2.StreamVerifyRequest(requests=[verify_request()]))
    messages.put(None)
    assert [answer.response.verdict for answer in answers] == [verifier_pb2.VERDICT_VALID]
    assert not daemon.events("a connection could not be accepted")


def test_a_failed_accept_is_tried_again_after_a_pause(start):
    daemon = start()
    began = time.monotonic()
    _, hard = usual = resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (3, hard))
    with connect(daemon.address):
        eventually(lambda: len(daemon.events("a connection could not be accepted")) > 1)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, usual)
    assert verifies(daemon.channel)
    assert len(daemon.events("a connection could not be accepted")) <= 1 + time.monotonic() - began


def begin_silent_calls(daemon, method, count, headers, package="proverd.v1"):
    """Returns a connection with calls that never get a message. No gRPC library would make those, so it writes
    HTTP/2 by hand."""

    def frame(kind, flags, stream, payload):
        return len(payload).to_bytes(3, "big") + bytes([kind, flags]) + stream.to_bytes(4, "big") + payload

    pseudo = {":method": "POST", ":scheme": "http", ":path": f"/{package}.{method}", ":authority": daemon.address}
    headers = pseudo | {"content-type": "application/grpc"} | headers
    literals = "".join(f"\0{len(name):c}{name}{len(value):c}{value}" for name, value in headers.items())
    settings = frame(4, 0, 0, b"")
    calls = b"".join(frame(1, 4, 2 * index + 1, literals.encode()) for index in range(count))
    client = connect(daemon.address)
    client.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + settings + calls)
    return client


@pytest.mark.parametrize("method", ["Verifier/Verify", "Verifier/StreamVerify"])
def test_a_missed_deadline_is_deadline_exceeded(daemon, method):
    with begin_silent_calls(daemon, method, 1, {"grpc-timeout": "50m"}):
        eventually(lambda: calls_ended(daemon, method, "DeadlineExceeded"))


@pytest.mark.parametrize("method", ["Verifier/Verify", "Verifier/StreamVerify"])
def test_a_tenant_gets_half_of_the_places_for_open_calls(serve, method):
    daemon = serve("--auth", "tokens", "--memory-budget", "256MiB")
    issue = ["token", "issue", "--role", "admin", "--data-dir", daemon.data, "--tenant"]
    greedy, modest = (harness.run(*issue, tenant).stdout.strip() for tenant in ("greedy", "modest"))
    with ExitStack() as connections:
        for _ in range(4):
            connections.enter_context(begin_silent_calls(daemon, method, 1000, {"authorization": f"Bearer {greedy}"}))
        eventually(lambda: calls_ended(daemon, method, "ResourceExhausted") == 4000 - 1024)
        daemon.run("circuit", "add", "small", SMALL.key, env={"PROVERD_TOKEN": modest})
        daemon.run("verify", "small", SMALL.public, SMALL.proof, env={"PROVERD_TOKEN": modest})


def test_idle_streams_and_silent_probes_shut_out_neither_work_nor_probes(start, outputs):
    daemon = start("--memory-budget", "256MiB")
    with ExitStack() as connections:
        for _ in range(3):
            connections.enter_context(begin_silent_calls(daemon, "Verifier/StreamVerify", 1000, {}))
            connections.enter_context(begin_silent_calls(daemon, "Health/Check", 1000, {}, "grpc.health.v1"))
        eventually(lambda: calls_ended(daemon, "Verifier/StreamVerify", "ResourceExhausted") == 3000 - 2048)

        daemon.run("circuit", "add", "uploaded", SMALL.verifying_key)
        daemon.run("prove", "small", SMALL.witness, *outputs)
        check = health_pb2_grpc.HealthStub(daemon.channel).Check(health_pb2.HealthCheckRequest())
        assert check.status == health_pb2.HealthCheckResponse.SERVING
