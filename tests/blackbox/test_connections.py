"""How long-lived connections move between replicas."""

import queue
import signal
from contextlib import closing

import grpc
import pytest
from balancer import Balancer
from harness import SMALL, eventually
from proverd.v1 import prover_pb2, prover_pb2_grpc, verifier_pb2, verifier_pb2_grpc

FILES = {"proof_json": SMALL.proof.read_text(), "public_json": SMALL.public.read_text()}
VERIFY = verifier_pb2.VerifyRequest(circuit={"name": "small"}, proof={"snarkjs": FILES})
PROVE = prover_pb2.ProveRequest(circuit={"name": "small"}, witness={"wtns": SMALL.witness.read_bytes()})


@pytest.fixture
def service(serve, tmp_path):
    """Two replicas, and a channel to a balancer that so far has only the first."""

    def start(*flags):
        replicas = [serve(*flags, data=tmp_path / name) for name in ("old", "new")]
        for replica in replicas:
            replica.run("circuit", "add", "small", SMALL.key)
        balancer.replicas = [replicas[0].address]
        return *replicas, balancer, grpc.insecure_channel(balancer.address, [("grpc.enable_http_proxy", 0)])

    with closing(Balancer()) as balancer:
        yield start


def verdicts(replica):
    return replica.metric('proverd_verifications_total{kind="proof",outcome="valid"}')


def test_a_new_replica_gets_the_calls_of_an_old_client_whose_stream_goes_on(service):
    old, new, balancer, channel = service("--max-connection-age", "1s")
    verifier, messages = verifier_pb2_grpc.VerifierStub(channel), queue.Queue()
    answers = verifier.StreamVerify(iter(messages.get, None), timeout=300)
    verifier.Verify(VERIFY)
    balancer.replicas.append(new.address)
    eventually(lambda: verifier.Verify(VERIFY) and verdicts(new))

    before = verdicts(old)
    messages.put(verifier_pb2.StreamVerifyRequest(requests=[VERIFY]))
    messages.put(None)
    assert [answer.WhichOneof("outcome") for answer in answers] == ["response"] and verdicts(old) == before + 1


def test_a_draining_replica_sends_its_clients_elsewhere_and_finishes_its_work(service):
    old, new, balancer, channel = service("--drain-timeout", "10m")
    prover, parts = prover_pb2_grpc.ProverStub(channel), queue.Queue()
    # Until its witness is sent, this call holds the drain open.
    events = prover.StreamProve(iter(parts.get, None), timeout=300)
    parts.put(prover_pb2.StreamProveRequest(request={"circuit": {"name": "small"}}))
    prover.Prove(PROVE)

    balancer.replicas = [new.address]
    old.process.send_signal(signal.SIGTERM)
    eventually(lambda: old.get("/readyz")[0] == 503)
    verifier = verifier_pb2_grpc.VerifierStub(channel)
    eventually(lambda: verifier.Verify(VERIFY) and verdicts(new))
    assert prover.Prove(PROVE).HasField("proof") and old.process.poll() is None

    parts.put(prover_pb2.StreamProveRequest(wtns_chunk=SMALL.witness.read_bytes()))
    parts.put(None)
    assert list(events)[-1].result.HasField("proof") and old.process.wait(300) == 0
