"""OpenTelemetry, as a collector receives it."""

import signal
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from harness import SMALL, eventually, failure, run
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc
from proverd.v1 import jobs_pb2, jobs_pb2_grpc, prover_pb2, prover_pb2_grpc
from services import free_port

TRACE, CALLER = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
PROVE = prover_pb2.ProveRequest(circuit={"name": "c"}, witness={"wtns": SMALL.witness.read_bytes()})
PHASES = {"waiting", "load-key", "witness", "evaluate", "compute", "blind", "check"}


class Collector(trace_service_pb2_grpc.TraceServiceServicer):
    def __init__(self):
        self.spans, self.services = [], set()

    def Export(self, request, context):
        for source in request.resource_spans:
            self.services.add(attributes(source.resource)["service.name"])
            self.spans += [span for scope in source.scope_spans for span in scope.spans]
        return trace_service_pb2.ExportTraceServiceResponse()

    def children(self, parent_id):
        return [span for span in self.spans if span.parent_span_id == parent_id]


def attributes(holder):
    return {pair.key: pair.value.string_value for pair in holder.attributes}


def continuing(flags="01"):
    return [("traceparent", f"00-{TRACE}-{CALLER}-{flags}"), ("tracestate", "team=a")]


def stop(daemon):
    daemon.process.send_signal(signal.SIGTERM)
    assert daemon.process.wait(300) == 0


@pytest.fixture
def collector():
    collector, server = Collector(), grpc.server(ThreadPoolExecutor(2))
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(collector, server)
    collector.flags = ["--otlp-endpoint", f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"]
    server.start()
    yield collector
    server.stop(0)


def test_a_job_continues_its_submitters_trace_after_a_restart(serve, collector):
    first = serve(*collector.flags)
    first.run("circuit", "add", "c", SMALL.key)
    run("tenant", "set", "default", "--max-running-jobs", "0", "--data-dir", first.data)
    stop(first)
    paused = serve(*collector.flags)
    job = jobs_pb2_grpc.JobsStub(paused.channel).SubmitJob(
        jobs_pb2.SubmitJobRequest(prove=PROVE), metadata=continuing()
    )
    stop(paused)
    run("tenant", "set", "default", "--max-running-jobs", "none", "--data-dir", first.data)
    last = serve(*collector.flags)
    last.run("job", "wait", job.id)
    stop(last)

    [call] = collector.children(bytes.fromhex(CALLER))
    [attempt] = collector.children(call.span_id)
    [proof] = collector.children(attempt.span_id)
    parts = collector.children(proof.span_id)
    assert [call.name, attempt.name, proof.name] == ["proverd.v1.Jobs/SubmitJob", "job", "prove"]
    assert {(span.trace_id.hex(), span.trace_state) for span in [call, attempt, proof, *parts]} == {(TRACE, "team=a")}
    assert attributes(attempt)["proverd.job.id"] == job.id and attributes(proof)["proverd.circuit"] == "c"
    assert {span.name for span in parts if not span.attributes} == PHASES and collector.services == {"proverd"}
    [compute] = [span for span in parts if span.name == "compute"]
    programs = [span for span in parts if attributes(span).get("proverd.device") == "cpu-0"]
    assert sorted(span.name for span in programs) == ["msm-g1", "msm-g1", "msm-g2", "ntt + msm-g1"]
    for span in programs:
        assert proof.start_time_unix_nano < span.start_time_unix_nano < span.end_time_unix_nano
        assert span.end_time_unix_nano <= compute.end_time_unix_nano


def test_the_callers_sampling_holds_and_a_refusal_shows(serve, collector):
    daemon = serve(*collector.flags, env={"OTEL_TRACES_SAMPLER": "parentbased_always_off", "OTEL_SERVICE_NAME": "mine"})
    daemon.run("circuit", "add", "c", SMALL.key)
    prover, wrong = prover_pb2_grpc.ProverStub(daemon.channel), prover_pb2.ProveRequest()
    prover.Prove(PROVE, metadata=continuing("00"))
    prover.Prove(PROVE, metadata=[("traceparent", "nonsense")])
    wrong.CopyFrom(PROVE)
    wrong.witness.wtns = PROVE.witness.wtns[:-32] + bytes([7]) + bytes(31)
    code, reason = failure(lambda: prover.Prove(wrong, metadata=continuing()))
    stop(daemon)

    [call] = [span for span in collector.spans if span.kind == span.SPAN_KIND_SERVER]
    [proof] = collector.children(call.span_id)
    assert (code, attributes(call)["proverd.code"]) == ("INVALID_ARGUMENT", "InvalidArgument")
    assert attributes(proof)["error.type"] == reason and collector.services == {"mine"}
    assert (call.status.code, proof.status.code) == (call.status.STATUS_CODE_UNSET, call.status.STATUS_CODE_ERROR)


def test_a_collector_that_is_down_costs_only_its_traces(serve, outputs):
    daemon = serve("--otlp-endpoint", f"http://127.0.0.1:{free_port()}", env={"OTEL_BSP_SCHEDULE_DELAY": "10"})
    daemon.run("prove", SMALL.key, SMALL.witness, *outputs)
    eventually(lambda: "ExportError" in daemon.log.read_text())
    stop(daemon)
