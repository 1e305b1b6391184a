"""The example clients, each built by the commands of docs/clients.md from a clean copy of its files."""

import json
import os
import re
import shutil
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice

import grpc
import pytest
from certificates import certificate, signed
from google.protobuf import any_pb2
from google.rpc import code_pb2, error_details_pb2, status_pb2
from grpc_status import rpc_status
from harness import ROOT, SMALL, SMALL_BLS, environment, eventually, run, snarkjs
from proverd.v1 import common_pb2, jobs_pb2, jobs_pb2_grpc
from test_security import issue

pytestmark = pytest.mark.slow

PROGRAMS = {"python": [".venv/bin/python", "client.py"], "typescript": ["dist/client.js"], "go": ["client"]}
PROOF, PUBLIC = (json.loads(path.read_text()) for path in (SMALL.proof, SMALL.public))


def line(**fields):
    return json.dumps(fields).encode()


VALID, INVALID = line(proof=PROOF, public=PUBLIC), line(proof=PROOF, public=["7", *PUBLIC[1:]])


class Client:
    def __init__(self, command):
        self.command = command

    def invocation(self, server, words, env=None):
        variables = {"PROVERD_SERVER": server.address, "no_grpc_proxy": "127.0.0.1", "RETRY_SECONDS": "120"}
        return {"args": [*self.command, *words], "env": environment(variables | (env or {})), "text": True}

    def run(self, server, *words, status=0, env=None):
        done = subprocess.run(**self.invocation(server, words, env), capture_output=True, timeout=300)
        assert done.returncode == status, done.stderr
        return done

    @contextmanager
    def running(self, server, log, *words):
        with log.open("w") as sink:
            process = subprocess.Popen(**self.invocation(server, words), stdout=subprocess.PIPE, stderr=sink)
        with process:
            try:
                yield process
            finally:
                process.kill()


@pytest.fixture(scope="module", params=PROGRAMS)
def client(request):
    language = request.param
    if language == "go" and not shutil.which("go"):
        pytest.skip("Go is not installed")
    clone = ROOT / "target/clients" / language
    shutil.rmtree(clone, ignore_errors=True)
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "proto", f"examples/{language}"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines():
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, clone / name)

    [commands] = re.findall(rf"```sh\n(cd examples/{language}\b.*?)```", (ROOT / "docs/clients.md").read_text(), re.S)
    # `set -e` ignores a failure to the left of an &&.
    script = commands.replace(" && ", "\n")
    with_buf = {"PATH": f"{ROOT / 'tests/node_modules/.bin'}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", script], cwd=clone, env=environment(with_buf), check=True, timeout=1200)
    files = [clone / "examples" / language / name for name in PROGRAMS[language]]
    return Client(["node", *files] if language == "typescript" else files)


class Relay(grpc.GenericRpcHandler):
    """Passes calls on to a daemon and counts them. `faults` holds what befalls the first call of a method."""

    def __init__(self, daemon, faults):
        self.channel, self.faults, self.calls = daemon.channel, faults, Counter()
        self.server = grpc.server(ThreadPoolExecutor(4), [self])
        self.address = f"127.0.0.1:{self.server.add_insecure_port('127.0.0.1:0')}"

    def __enter__(self):
        self.server.start()
        return self

    def __exit__(self, *_):
        self.server.stop(None).wait()

    def service(self, details):
        name, forward = details.method.rpartition("/")[2], self.channel.stream_stream(details.method)

        def handle(requests, context):
            self.calls[name] += 1
            if fault := self.faults.pop(name, None):
                context.abort_with_status(rpc_status.to_status(fault(forward, requests)))
            try:
                yield from forward(requests)
            except grpc.RpcError as error:
                context.abort_with_status(rpc_status.to_status(rpc_status.from_call(error)))

        return grpc.stream_stream_rpc_method_handler(handle)


def lost_reply(passed_on=None):
    """The daemon gets the call's first messages, or all of them, and the client hears only of a failure."""

    def fault(forward, requests):
        list(forward(islice(requests, passed_on)))
        return status_pb2.Status(code=code_pb2.UNAVAILABLE, message="the reply was lost")

    return fault


def overloaded(seconds):
    details = [any_pb2.Any(), any_pb2.Any()]
    details[0].Pack(error_details_pb2.ErrorInfo(reason="OVERLOADED", domain="proverd"))
    details[1].Pack(error_details_pb2.RetryInfo(retry_delay={"seconds": seconds}))
    return lambda *_: status_pb2.Status(code=code_pb2.RESOURCE_EXHAUSTED, message="full", details=details)


def job_ids(daemon):
    return [job.id for job in jobs_pb2_grpc.JobsStub(daemon.channel).ListJobs(jobs_pb2.ListJobsRequest()).jobs]


def snarkjs_accepts(verifying_key, outputs):
    return snarkjs("groth16", "verify", verifying_key, outputs[1], outputs[0])


def test_registering_resumes_a_large_key_and_is_safe_to_repeat(client, daemon, medium, outputs):
    # Nine messages hold one stored part, and not the whole key.
    with Relay(daemon, {"WriteUpload": lost_reply(passed_on=9), "CreateCircuit": lost_reply()}) as relay:
        first, again = (client.run(relay, "register", "c", medium.key) for _ in range(2))
    assert first.stdout == again.stdout == "c is ready\n"
    assert re.findall(r"from byte (\d+)", first.stderr) == ["0", str(8 << 20)]
    assert relay.calls["WriteUpload"] == 2
    assert "CIRCUIT_EXISTS" in client.run(daemon, "register", "c", SMALL.key, status=2).stderr
    daemon.run("prove", "c", medium.witness, *outputs)


def test_proving_streams_a_large_witness_and_shows_the_phases(client, daemon, slow, outputs, tmp_path):
    client.run(daemon, "register", "c", slow.key)
    phases = re.findall(r"phase: (\w+)", client.run(daemon, "prove", "c", slow.witness, *outputs).stderr)
    numbers = [common_pb2.Phase.Value(f"PHASE_{phase.upper()}") for phase in phases]
    assert common_pb2.PHASE_COMPUTE in numbers
    assert json.loads(outputs[1].read_text()) == json.loads(slow.public.read_text())
    (tmp_path / "key.json").write_text(daemon.run("circuit", "export", "c").stdout)
    assert snarkjs_accepts(tmp_path / "key.json", outputs)


def test_a_stream_answers_each_line_in_order(client, daemon, tmp_path):
    client.run(daemon, "register", "c", SMALL.verifying_key)
    refusals = {
        b'{"proof": {}': "MALFORMED",
        b"\xff\xfe\x00": "MALFORMED",
        b"null": "MALFORMED",
        b"[" + VALID + b"]": "MALFORMED",
        line(proof=PROOF): "MALFORMED",
        line(proof=PROOF, public=["1" * (5 << 20)]): "MALFORMED",
        line(proof=PROOF, public=PUBLIC[1:]): "PUBLIC_COUNT_MISMATCH",
        line(proof=PROOF | {"pi_a": ["1", "3", "1"]}, public=PUBLIC): "NOT_ON_CURVE",
    }
    verdicts = {VALID: "valid", line(proof=PROOF, publicSignals=PUBLIC): "valid", INVALID: "invalid"}
    lines = [VALID, b"", b" \t"]
    for refused in refusals:
        lines += [refused, b"", *verdicts]
    lines += [VALID] * 5000 + [INVALID]  # more than a batch or a message holds
    expected = [
        verdicts.get(text) or f"refused: line {number}: {refusals[text]}"
        for number, text in enumerate(lines, 1)
        if text.strip()
    ]
    file = tmp_path / "proofs.jsonl"
    file.write_bytes(b"\xef\xbb\xbf" + b"\r\n".join(lines))
    answers = client.run(daemon, "verify", "c", file, status=2).stdout.splitlines()
    assert [": ".join(answer.split(": ")[:3]) for answer in answers] == expected

    for content, status in [(VALID + b"\n", 0), (INVALID + b"\n" + VALID, 1), (b"\xef\xbb\xbf\r\n\n", 2)]:
        file.write_bytes(content)
        client.run(daemon, "verify", "c", file, status=status)


def test_a_broken_stream_is_a_fault_and_keeps_its_answers(client, daemon, tmp_path):
    daemon.run("circuit", "add", "c", SMALL.verifying_key)
    pipe, log = tmp_path / "pipe", tmp_path / "client.log"
    os.mkfifo(pipe)
    with client.running(daemon, log, "verify", "c", pipe) as verifying:
        with pipe.open("r+b", buffering=0) as lines:
            lines.write(VALID + b"\n")
            assert verifying.stdout.readline() == "valid\n"
            daemon.kill()
            lines.write(VALID + b"\n")
        assert verifying.wait(300) == 3 and not verifying.stdout.read()
    assert "error: UNAVAILABLE" in log.read_text()


def test_a_job_outlives_its_daemon_and_one_request_id_makes_one_job(client, serve, outputs, tmp_path):
    def allow_running(jobs):
        run("tenant", "set", "default", "--max-running-jobs", jobs, "--data-dir", tmp_path / "data")

    allow_running(0)  # so that the job cannot end before the kill
    first, log = serve(), tmp_path / "client.log"
    first.run("circuit", "add", "c", SMALL.key)
    words = ["job", "c", SMALL.witness, *outputs, "order-1"]
    with client.running(first, log, *words) as waiting:
        job_id = waiting.stdout.readline().strip()
        first.kill()
        eventually(lambda: "retrying" in log.read_text() or waiting.poll() is not None)
        allow_running("none")
        second = serve(listen=first.address)
        assert waiting.wait(300) == 0, log.read_text()
    assert snarkjs_accepts(SMALL.verifying_key, outputs)

    proof = outputs[0].read_text()
    outputs[0].unlink()
    assert client.run(second, *words).stdout.strip() == job_id
    assert outputs[0].read_text() == proof and job_ids(second) == [job_id]


def test_a_lost_reply_makes_no_second_job(client, daemon, outputs):
    daemon.run("circuit", "add", "c", SMALL.key)
    with Relay(daemon, {"SubmitJob": lost_reply(), "WatchJob": lost_reply()}) as relay:
        job_id = client.run(relay, "job", "c", SMALL.witness, *outputs).stdout.strip()
    assert relay.calls["SubmitJob"] == relay.calls["WatchJob"] == 2
    assert job_ids(daemon) == [job_id]


def test_a_retry_waits_as_long_as_the_daemon_asks_or_gives_up(client, daemon, outputs):
    daemon.run("circuit", "add", "c", SMALL.key)
    words = ["prove", "c", SMALL.witness, *outputs]
    with Relay(daemon, {"StreamProve": overloaded(seconds=1000)}) as relay:
        assert "error: OVERLOADED" in client.run(relay, *words, status=3).stderr
    with Relay(daemon, {"StreamProve": overloaded(seconds=1)}) as relay:
        [pause] = re.findall(r"retrying in (\S+) s after OVERLOADED", client.run(relay, *words).stderr)
    assert float(pause) > 1


def test_a_refusal_names_its_reason_and_is_not_retried(client, daemon, medium, outputs, tmp_path):
    daemon.run("circuit", "add", "c", SMALL.key)
    unsatisfying, absent = tmp_path / "wrong.wtns", tmp_path / "absent"
    unsatisfying.write_bytes(SMALL.witness.read_bytes()[:-32] + (12345).to_bytes(32, "little"))
    refusals = [
        ("WRONG_FILE_KIND", "register", "other", SMALL.witness),
        ("NOT_FOUND", "prove", "absent", medium.witness, *outputs),
        ("CURVE_MISMATCH", "prove", "c", SMALL_BLS.witness, *outputs),
        ("WITNESS_UNSATISFIED", "job", "c", unsatisfying, *outputs, "order-1"),
        ("REQUEST_ID_CONFLICT", "job", "c", SMALL.witness, *outputs, "order-1"),
        (str(absent), "prove", "c", absent, *outputs),
        (str(absent), "verify", "c", absent),
        ("directory", "verify", "c", tmp_path),
        ("usage", "prove", "c"),
    ]
    for reason, *words in refusals:
        errors = client.run(daemon, *words, status=2).stderr
        assert reason in errors and "retrying" not in errors
    assert not any(path.exists() for path in outputs)


def test_a_token_over_tls(client, serve, outputs, tmp_path):
    ours, theirs = certificate(tmp_path, "ours"), certificate(tmp_path, "theirs")
    identity = signed(tmp_path, "server", ours)
    daemon = serve("--auth", "tokens", "--tls-cert", identity[0], "--tls-key", identity[1])

    def holding(role, authority=ours):
        return {"PROVERD_SERVER_CA": str(authority[0]), "PROVERD_TOKEN": issue(daemon, "team", role) if role else ""}

    client.run(daemon, "register", "c", SMALL.key, env=holding("admin"))
    words, prover = ["c", SMALL.witness, *outputs], holding("prove")
    client.run(daemon, "prove", *words, env=prover)
    client.run(daemon, "job", *words, env=prover | {"PROVERD_SERVER": f"https://{daemon.address}"})
    file = tmp_path / "proofs.jsonl"
    file.write_bytes(VALID)
    assert client.run(daemon, "verify", "c", file, env=holding("verify")).stdout == "valid\n"

    assert "UNAUTHENTICATED" in client.run(daemon, "verify", "c", file, env=holding(None), status=2).stderr
    assert "PERMISSION_DENIED" in client.run(daemon, "prove", *words, env=holding("verify"), status=2).stderr
    distrusting = holding("prove", theirs) | {"RETRY_SECONDS": "0"}
    assert "certificate" in client.run(daemon, "prove", *words, env=distrusting, status=3).stderr.lower()


def test_no_token_is_sent_in_the_clear_beyond_loopback(client, daemon):
    # The kernel would take this address for the machine itself, so nothing leaves it even if the check fails.
    env = {"PROVERD_SERVER": daemon.address.replace("127.0.0.1", "0.0.0.0"), "PROVERD_TOKEN": "secret"}
    assert "in the clear" in client.run(daemon, "register", "c", SMALL.key, env=env, status=2).stderr
