"""The tensor worker, as a local device and by itself."""

import json
import os
import shutil
import signal
import ssl
import subprocess
import threading
import time
from contextlib import closing
from pathlib import Path

import grpc
import pytest
from certificates import certificate, signed
from circuits import BN254_ORDER, Circuit
from harness import SMALL, SMALL_BLS, children, environment, eventually, is_running, run, snarkjs
from proverd.v1 import common_pb2, engine_pb2_grpc
from proverd.v1 import engine_pb2 as api
from workers import TOKEN

pytestmark = pytest.mark.slow

PINNED = ["--device", "tensor", "--json"]
ON_TENSOR = {"ntt": ["tensor"], "vector": ["tensor"], "msm-g1": ["tensor"]}
BEARER = [("authorization", f"Bearer {TOKEN['PROVERD_WORKER_TOKEN']}")]
SCALAR, G1 = api.ELEMENT_KIND_SCALAR, api.ELEMENT_KIND_G1


@pytest.fixture(scope="module", autouse=True)
def program():
    return run("tensor", "install").stdout.strip()


class Standalone:
    def __init__(self, program, *flags, env=TOKEN):
        kernels = {"JAX_COMPILATION_CACHE_DIR": str(Path(program).parents[1] / "kernels")}
        command = [program, "--listen", "127.0.0.1:0", *flags]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment(env | kernels))
        self.address = self.process.stdout.readline().split()[2].rstrip(":")
        self.engine = engine_pb2_grpc.EngineStub(grpc.insecure_channel(self.address, [("grpc.enable_http_proxy", 0)]))

    def run(self, steps, inputs, outputs=(0,), metadata=BEARER):
        """The outputs, or else the status and its message."""
        first = api.Program(curve=common_pb2.CURVE_BN254, steps=steps, outputs=outputs)
        chunks = [api.RunProgramRequest(input=api.BufferChunk(buffer=index, data=data)) for index, data in inputs]
        try:
            replies = self.engine.RunProgram(iter([api.RunProgramRequest(program=first), *chunks]), metadata=metadata)
            return [reply.output.data for reply in replies if reply.HasField("output")]
        except grpc.RpcError as error:
            return f"{error.code().name}: {error.details()}"

    def load(self, count):
        request = api.LoadVectorRequest(curve=common_pb2.CURVE_BN254, kind=SCALAR, length=count, data=bytes(32 * count))
        return self.engine.LoadVector(iter([request]), metadata=BEARER).vector_id

    def close(self):
        self.process.terminate()
        assert self.process.wait() == 0


@pytest.fixture(scope="module")
def worker(program):
    with closing(Standalone(program, "--memory-budget", "64MiB")) as worker:
        yield worker


def scalars(*values):
    return b"".join(value.to_bytes(32, "little") for value in values)


def step(opcode, length, *operands, kind=SCALAR, **more):
    return api.Step(opcode=f"OPCODE_{opcode}", kind=kind, length=length, operands=operands, **more)


def device(daemon):
    return json.loads(daemon.run("devices", "--json").stdout)[1]


@pytest.mark.parametrize(("system", "circuit"), [("groth16", SMALL), ("plonk", SMALL_BLS)])
def test_a_pinned_proof_leaves_only_g2_to_the_cpu(system, circuit, outputs, tmp_path):
    keys = Circuit(circuit.folder / "plonk") if system == "plonk" else circuit
    (tmp_path / "tmp").mkdir()
    proved = run("prove", keys.key, circuit.witness, *outputs, *PINNED, env={"TMPDIR": str(tmp_path / "tmp")})
    assert json.loads(proved.stdout)["ran"] == ON_TENSOR | ({"msm-g2": ["cpu"]} if system == "groth16" else {})
    assert snarkjs(system, "verify", keys.verifying_key, outputs[1], outputs[0])
    eventually(lambda: not list((tmp_path / "tmp").iterdir()))
    verified = run("verify", keys.verifying_key, outputs[1], outputs[0], *PINNED)
    assert json.loads(verified.stdout)["ran"]["pairing"] == ["cpu"]


def test_a_killed_worker_is_started_again_and_ends_with_its_daemon(serve, outputs):
    daemon = serve("--device", "tensor", "--device-timeout", "120s")
    daemon.run("prove", SMALL.key, SMALL.witness, *outputs, *PINNED)
    assert device(daemon)["kind"] == "tensor" and "cpu backend" in device(daemon)["description"]
    unpinned = json.loads(daemon.run("prove", SMALL.key, SMALL.witness, *outputs, "--json").stdout)
    assert unpinned["ran"]["msm-g1"] == ["cpu"]

    [first] = children(daemon.process.pid)
    os.kill(first, signal.SIGKILL)
    job = daemon.submit(SMALL.key, SMALL, "--device", "tensor")
    daemon.run("job", "wait", job, *outputs)
    assert daemon.events("device quarantined") and daemon.job(job)["ran"]["ntt"] == ["tensor"]
    run("verify", SMALL.key, SMALL.public, outputs[0])

    [second] = children(daemon.process.pid)
    daemon.kill()
    eventually(lambda: not is_running(second))


def test_a_worker_takes_up_a_renewed_certificate_and_not_a_broken_one(program, tmp_path):
    authority = certificate(tmp_path, "authority")
    in_use, renewed = signed(tmp_path, "first", authority), signed(tmp_path, "second", authority)
    first = in_use[0].read_text()
    with closing(Standalone(program, "--tls-cert", in_use[0], "--tls-key", in_use[1])) as worker:
        host, port = worker.address.split(":")
        shutil.copy(renewed[0], in_use[0])
        assert ssl.get_server_certificate((host, int(port))) == first
        shutil.copy(renewed[1], in_use[1])
        assert ssl.get_server_certificate((host, int(port))) == renewed[0].read_text()


def test_four_chips_on_another_host_join_over_mutual_tls(program, serve, tmp_path, outputs):
    ours, theirs = certificate(tmp_path, "ours"), certificate(tmp_path, "theirs")
    server, client, stranger = (signed(tmp_path, *made) for made in [("s", ours), ("c", ours), ("x", theirs)])
    server[0].write_bytes(b"\xef\xbb\xbf" + server[0].read_bytes().replace(b"\n", b"\r\n"))
    serving = ["--tls-cert", server[0], "--tls-key", server[1], "--tls-client-ca", ours[0]]
    with closing(Standalone(program, *serving, env={"JAX_NUM_CPU_DEVICES": "4"})) as worker:

        def calling(identity):
            showing = ["--worker-client-cert", identity[0], "--worker-client-key", identity[1]]
            remote = f"remote:https://{worker.address}?secrets"
            return serve("--worker-ca", ours[0], *showing, "--device", remote, "--device-timeout", "120s")

        daemon = calling(client)
        proved = daemon.run("prove", SMALL.key, SMALL.witness, *outputs, *PINNED)
        assert json.loads(proved.stdout)["ran"] == ON_TENSOR | {"msm-g2": ["cpu"]}
        assert "4 x cpu" in device(daemon)["description"]
        daemon.kill()
        daemon = calling(stranger)
        eventually(lambda: daemon.events("device failed its self-test"))


def test_chunks_may_be_cut_anywhere(worker):
    data = scalars(3, BN254_ORDER - 2)
    steps = [step("INPUT", 2), step("MUL", 2, 0, 0)]
    assert worker.run(steps, [(0, data[:5]), (0, b""), (0, data[5:])], [1, 0]) == [scalars(9, 4), data]


@pytest.mark.parametrize(
    ("steps", "inputs", "said"),
    [
        ([step("INPUT", 1)], [(0, scalars(BN254_ORDER))], "INVALID_ARGUMENT: a value of a vector is out of range"),
        ([step("INPUT", 2)], [(0, scalars(1))], "truncated by 32 bytes"),
        ([step("INPUT", 1)], [(0, scalars(1, 2))], "longer than its length"),
        ([step("INPUT", 0)], [(1, b"")], "takes none"),
        ([step("INPUT", 2**64 - 1)], [], "FAILED_PRECONDITION"),
        ([step("INPUT", 1, vector_id="gone")], [], "NOT_FOUND"),
        ([step("INPUT", 0, kind=api.ELEMENT_KIND_G2)], [], "UNIMPLEMENTED"),
        ([step("INPUT", 0, kind=G1), step("INPUT", 0), step("SCALAR_MUL", 0, 0, 1, kind=G1)], [], "UNIMPLEMENTED"),
        ([step("ADD", 0, 0, 0)], [], "step 0"),
        ([step("INPUT", 0), step("WINDOW", 1, 0, offset=1)], [], "step 1"),
        ([step("INPUT", 0, kind=G1), step("INPUT", 1), step("MSM", 1, 0, 1, kind=G1)], [], "step 2"),
        ([step("INPUT", 2), step("NTT", 2, 0, 0)], [(0, scalars(5, 1))], "root"),
        ([], [], "an output names no step"),
    ],
)
def test_a_bad_program_is_refused(worker, steps, inputs, said):
    assert said in worker.run(steps, inputs)


def test_only_callers_with_the_token_are_served(worker):
    for metadata in [], [("authorization", "Bearer " + "x" * 32)]:
        assert worker.run([step("INPUT", 0)], [], metadata=metadata).startswith("UNAUTHENTICATED")


@pytest.mark.parametrize("method", ["/proverd.v1.Engine/DescribeEngine", "/grpc.health.v1.Health/Check"])
def test_strangers_who_never_send_their_message_hold_up_no_work(worker, method):
    done = threading.Event()
    with grpc.insecure_channel(worker.address, [("grpc.enable_http_proxy", 0)]) as channel:
        calls = [channel.stream_unary(method).future(iter(done.wait, True)) for _ in range(100)]
        try:
            # It is answered after the calls before it have arrived.
            last = channel.unary_unary("/proverd.v1.Engine/DescribeEngine").future(b"", timeout=30)
            assert last.code() == grpc.StatusCode.UNAUTHENTICATED
            assert worker.engine.DescribeEngine(api.DescribeEngineRequest(), metadata=BEARER, timeout=30).memory_bytes
        finally:
            for call in calls:
                call.cancel()
            done.set()


def test_the_vector_that_was_idle_for_longest_makes_room(worker):
    """A quarter of 64 MiB holds three of these."""

    def is_kept(vector_id):
        steps = [step("INPUT", 40_000, vector_id=vector_id), step("WINDOW", 1, 0)]
        return worker.run(steps, [], [1]) == [scalars(0)]

    ids = [worker.load(40_000) for _ in range(3)]
    assert is_kept(ids[0])
    ids.append(worker.load(40_000))
    worker.engine.DropVector(api.DropVectorRequest(vector_id=ids[2]), metadata=BEARER)
    assert [is_kept(vector_id) for vector_id in ids] == [True, False, False, True]


def test_a_full_worker_says_that_it_is_busy_until_its_callers_go(worker):
    def stalled():
        yield api.LoadVectorRequest(curve=common_pb2.CURVE_BN254, kind=SCALAR, length=1 << 16)
        while not ended:
            time.sleep(0.01)

    def try_a_program():
        while len(calls) < 4 or any(call.done() for call in calls):
            calls[:] = [call for call in calls if not call.done()]
            calls.append(worker.engine.LoadVector.future(stalled(), metadata=BEARER))
        return worker.run([step("INPUT", 1)], [(0, scalars(7))])

    ended, calls = [], []
    try:
        eventually(lambda: "RESOURCE_EXHAUSTED" in try_a_program())
        for call in calls:
            call.cancel()
    finally:
        ended.append(True)
    eventually(lambda: worker.run([step("INPUT", 1)], [(0, scalars(7))]) == [scalars(7)])


def test_bad_settings_name_their_cause(program, worker, tmp_path, outputs):
    def refusal(*flags, env=TOKEN):
        done = subprocess.run([program, *flags], capture_output=True, text=True, env=environment(env), timeout=120)
        assert done.returncode == 2 and "Traceback" not in done.stderr
        return done.stderr

    assert "PROVERD_WORKER_TOKEN" in refusal(env={})
    assert "64MiB" in refusal("--memory-budget", "lots")
    assert "missing.pem" in refusal("--tls-cert", tmp_path / "missing.pem")
    assert "in use" in refusal("--listen", worker.address)
    # An address for documentation, which no machine can bind.
    assert "--allow-plaintext" in refusal("--listen", "192.0.2.1:1")
    assert "cannot listen" in refusal("--listen", "192.0.2.1:1", "--allow-plaintext")

    prove = ["prove", SMALL.key, SMALL.witness, *outputs, *PINNED]
    assert "proverd tensor install" in run(*prove, env={"XDG_CACHE_HOME": str(tmp_path)}, status=2).stderr
    for platform in "abacus", "cuda":
        assert platform in run(*prove, env={"JAX_PLATFORMS": platform}, status=3).stderr
    assert "--device-timeout" in run(*prove, env={"PROVERD_DEVICE_TIMEOUT": "soon"}, status=2).stderr
    assert "python3" in run("tensor", "install", env={"XDG_CACHE_HOME": str(tmp_path), "PATH": ""}, status=2).stderr
