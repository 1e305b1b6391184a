"""Work of one tenant, or work that waits for the bucket, holds up no other and stays within the budget.

No test measures time. Each shows that some calls end while others, which came first, are still waiting.
"""

import re
import shutil
import threading
from contextlib import closing, contextmanager

import grpc
import pytest
from bucket import FaultyBucket
from harness import SMALL, SMALL_BLS, eventually, failure, run
from proverd.v1 import circuits_pb2 as circuits
from proverd.v1 import circuits_pb2_grpc, jobs_pb2_grpc, pairings_pb2_grpc, prover_pb2_grpc, verifier_pb2_grpc
from proverd.v1 import jobs_pb2 as jobs
from proverd.v1 import pairings_pb2 as pairings
from proverd.v1 import verifier_pb2 as verifier
from services import Minio, running
from test_api import begin_artifact, prove_request, verify_request, write

HASH = pairings.HashToCurveRequest(group="GROUP_G2", message=b"x", domain_tag=b"t", encoding="POINT_ENCODING_ZCASH")
TIMEOUT = 120


class Client:
    """The services of a daemon, as the tenant whose token is in `metadata`."""

    def __init__(self, daemon, tenant=None):
        self.daemon, self.env, self.metadata = daemon, {}, []
        if tenant:
            token = run("token", "issue", "--tenant", tenant, "--role", "admin", "--data-dir", daemon.data).stdout
            self.env = {"PROVERD_TOKEN": token.strip()}
            self.metadata = [("authorization", f"Bearer {token.strip()}")]
        self.circuits = circuits_pb2_grpc.CircuitsStub(daemon.channel)
        self.jobs = jobs_pb2_grpc.JobsStub(daemon.channel)
        self.pairings = pairings_pb2_grpc.PairingsStub(daemon.channel)
        self.prover = prover_pb2_grpc.ProverStub(daemon.channel)
        self.verifier = verifier_pb2_grpc.VerifierStub(daemon.channel)

    def register(self, name, key):
        self.daemon.run("circuit", "add", name, key, env=self.env)

    def start(self, method, request):
        return method.future(request, metadata=self.metadata, timeout=TIMEOUT)

    def call(self, method, request):
        return self.start(method, request).result()

    def upload(self, data):
        return write(self.circuits, begin_artifact(self.circuits, data), data).sha256

    def do_small_things(self):
        assert self.call(self.verifier.Verify, verify_request("c")).verdict == verifier.VERDICT_VALID
        self.call(self.prover.Prove, prove_request("c", SMALL))
        self.call(self.pairings.HashToCurve, HASH)


def test_a_flood_of_small_computations_holds_up_only_its_own_kind_and_tenant(serve):
    daemon = serve("--auth", "tokens", "--threads", "2", "--memory-budget", "8GiB")
    greedy, modest = Client(daemon, "greedy"), Client(daemon, "modest")
    point = greedy.call(greedy.pairings.HashToCurve, HASH).point
    aggregate = pairings.AggregateSignaturesRequest(group="GROUP_G2", points=[point] * 8192)
    flood = [greedy.start(greedy.pairings.AggregateSignatures, aggregate) for _ in range(100)]
    eventually(lambda: any(call.done() for call in flood))

    for client in (modest, greedy):
        client.register("c", SMALL.key)
        client.call(client.jobs.SubmitJob, jobs.SubmitJobRequest(prove=prove_request("c", SMALL)))
    modest.do_small_things()
    assert sum(call.cancel() for call in flood) > len(flood) / 2


def peak_mebibytes(daemon):
    with open(f"/proc/{daemon.process.pid}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024


@pytest.mark.slow
def test_large_keys_are_parsed_within_the_budget(serve):
    client = Client(serve("--memory-budget", "256MiB", "--threads", "8"))
    key = SMALL.verifying_key.read_bytes()
    many_items = key.replace(b'"IC": [', b'"IC": [' + b"0," * (15 << 19))
    long_word = key.replace(b'"groth16"', b'"' + b"a" * (15 << 20) + b'"')
    requests = []
    for data in [many_items, long_word, *(padding * b" " + long_word for padding in range(1, 5))]:
        requests.append(verify_request("c"))
        requests[-1].circuit.files.key_sha256 = client.upload(data)

    calls = [client.start(client.verifier.Verify, request) for request in requests]
    assert {call.code() for call in calls} == {grpc.StatusCode.INVALID_ARGUMENT}
    assert "over the limit" in calls[0].details()
    assert peak_mebibytes(client.daemon) < 256


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bucket")
    with running(Minio, folder / "minio", folder / "minio.log") as minio, closing(FaultyBucket(minio)) as faulty:
        yield faulty


@contextmanager
def hung_reads(bucket):
    """Keeps each read of the bucket waiting until the block ends, and gives the list of their paths."""
    answering, paths = threading.Event(), []

    def hang(method, path):
        if method == "GET":
            paths.append(path)
            answering.wait(TIMEOUT)

    bucket.fault = hang
    try:
        yield paths
    finally:
        answering.set()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("minio"), reason="minio is not installed")
@pytest.mark.parametrize("cache", ["1GiB", "1B"])
def test_work_that_waits_for_the_bucket_holds_up_no_other(serve, bucket, cache):
    flags = ["--threads", "2", "--artifact-cache", cache]
    first = Client(serve(*flags, env=bucket.client))
    first.register("c", SMALL.key)
    first.register("unloaded", SMALL_BLS.key)
    first.daemon.kill()
    shutil.rmtree(first.daemon.data / "cache")
    client = Client(serve(*flags, env=bucket.client))
    client.do_small_things()

    # Points at infinity, as few as a batch takes, as a light call takes, and more.
    pairs = [{"sha256": client.upload(bytes(192 * count))} for count in (1, 100, 5000)]
    witness = SMALL.witness.read_bytes()
    new_upload = circuits.CreateUploadRequest(kind="UPLOAD_KIND_WITNESS", size_bytes=len(witness))
    uploads = [write(client.circuits, client.circuits.CreateUpload(new_upload), witness).id for _ in range(8)]

    with hung_reads(bucket):
        inline = jobs.SubmitJobRequest(prove=prove_request("c", SMALL))
        queued = [client.call(client.jobs.SubmitJob, inline).id for _ in range(4)]
        stuck = [client.start(client.prover.Prove, prove_request("unloaded", SMALL_BLS)) for _ in range(4)]
        for upload in uploads:
            prove = {"circuit": {"name": "c"}, "witness": {"wtns_upload_id": upload}}
            stuck.append(client.start(client.jobs.SubmitJob, jobs.SubmitJobRequest(prove=prove)))
        for payload in pairs * 4:
            request = pairings.ComputePairingRequest(curve="CURVE_BN254", encoding="POINT_ENCODING_EIP", pairs=payload)
            stuck.append(client.start(client.pairings.ComputePairing, request))
        eventually(lambda: client.daemon.metric("proverd_jobs_running") == 2)

        for _ in range(3):
            client.do_small_things()
        assert all(not call.done() or call.code() == grpc.StatusCode.OK for call in stuck)
        assert not any(call.done() for call in stuck[:12])
    assert {call.code() for call in stuck} == {grpc.StatusCode.OK}
    for job in queued:
        client.daemon.run("job", "wait", job)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("minio"), reason="minio is not installed")
def test_only_the_naming_of_a_broken_constraint_waits_for_the_r1cs(serve, bucket):
    client = Client(serve("--artifact-cache", "1B", env=bucket.client))
    client.daemon.run("circuit", "add", "c", SMALL.key, "--r1cs", SMALL.r1cs)
    wrong = prove_request("c", SMALL)
    wrong.witness.wtns = wrong.witness.wtns[:-32] + bytes([7]) + bytes(31)

    with hung_reads(bucket) as reads:
        client.do_small_things()
        assert reads == []
        refused = client.start(client.prover.Prove, wrong)
        eventually(lambda: reads)
        client.do_small_things()
        assert not refused.done()
    assert re.search(r"constraint \d+ ", refused.details())


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("minio"), reason="minio is not installed")
def test_a_copy_that_rots_after_its_check_is_fetched_again_outside_the_slot(serve, bucket):
    first = Client(serve(env=bucket.client))
    first.register("c", SMALL.key)
    first.register("rotten", SMALL_BLS.key)
    first.daemon.kill()
    client = Client(serve("--concurrent-proofs", "1", env=bucket.client))
    client.do_small_things()
    # This has the copy hashed, and leaves the proving key unloaded.
    client.daemon.run("verify", "rotten", SMALL_BLS.public, SMALL_BLS.proof)
    key = SMALL_BLS.key.read_bytes()
    [copy] = [path for path in (client.daemon.data / "cache").iterdir() if path.read_bytes() == key]
    copy.write_bytes(key[::-1])

    with hung_reads(bucket) as reads:
        stuck = client.start(client.prover.Prove, prove_request("rotten", SMALL_BLS))
        eventually(lambda: reads)
        client.do_small_things()
        assert not stuck.done()
    assert stuck.code() == grpc.StatusCode.OK
    assert copy.read_bytes() == key


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("minio"), reason="minio is not installed")
def test_validations_are_bounded_and_wait_out_the_bucket(serve, bucket):
    client = Client(serve("--artifact-cache", "1B", env=bucket.client))
    files = {"key_sha256": client.upload(SMALL.verifying_key.read_bytes())}

    def create(number):
        return client.circuits.CreateCircuit(circuits.CreateCircuitRequest(name=f"c{number}", files=files))

    def states():
        listed = client.circuits.ListCircuits(circuits.ListCircuitsRequest(page_size=1000))
        return {circuit.state for circuit in listed.circuits}

    bucket.fault = lambda method, path: 403 if method == "GET" else None
    try:
        for number in range(256):
            create(number)
        assert failure(lambda: create(256)) == ("RESOURCE_EXHAUSTED", "OVERLOADED")
        eventually(lambda: client.daemon.log.read_text().count("STORAGE_FAULT") > 5 * 256)
        assert states() == {circuits.CIRCUIT_STATE_VALIDATING}
    finally:
        bucket.fault = lambda method, path: None
    eventually(lambda: states() == {circuits.CIRCUIT_STATE_READY})
    create(256)
