"""The scenarios that every client package must pass, and the example in each one's README."""

import hashlib
import json
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import packages
import pytest
from certificates import certificate, signed
from circuits import BN254_ORDER
from google.rpc import code_pb2
from harness import ROOT, SMALL, SMALL_BLS, Daemon, run, snarkjs
from packages import DRIVERS, Failed, Packages, readme_block, shell
from proverd.v1 import circuits_pb2, jobs_pb2, jobs_pb2_grpc, verifier_pb2
from relay import Relay, failing, lost_reply
from test_rollups import CONTROL_ID, OTHER, PROGRAM, VK_ROOT
from test_rollups import FOLDER as ROLLUPS
from test_security import issue

pytestmark = pytest.mark.slow

FIXTURES = ROOT / "tests/fixtures"
PROOF, PUBLIC = (json.loads(path.read_text()) for path in (SMALL.proof, SMALL.public))
VALID = {"proof": PROOF, "public": PUBLIC}
INVALID = {"proof": PROOF, "public": ["7", *PUBLIC[1:]]}
OFF_CURVE = {"proof": PROOF | {"pi_a": ["1", "3", "1"]}, "public": PUBLIC}
WITNESS = {"file": SMALL.witness}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return Packages(tmp_path_factory.mktemp("packages"))


@pytest.fixture(scope="module", params=["python", "asyncio", "typescript", "go", "rust"])
def connect(request, installed):
    return partial(packages.session, installed.driver(request.param))


@pytest.fixture(scope="module")
def wasm(factors):
    return factors.wasm


@pytest.fixture(scope="module")
def common(tmp_path_factory, wasm, slow):
    """A daemon that has the circuits `small` and `large`, for the scenarios that leave it as it is."""
    daemon = Daemon(tmp_path_factory.mktemp("common"))
    try:
        daemon.wait_until_serving()
        daemon.run("circuit", "add", "small", SMALL.key, "--wasm", wasm)
        daemon.run("circuit", "add", "large", slow.key)
        yield daemon
    finally:
        daemon.kill()


def error_of(call, *arguments, **options):
    with pytest.raises(Failed) as caught:
        call(*arguments, **options)
    return caught.value


def refusal_of(call, *arguments, **options):
    error = error_of(call, *arguments, **options)
    assert error.refused and not error.retryable, error
    return error


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def jobs(daemon):
    return list(jobs_pb2_grpc.JobsStub(daemon.channel).ListJobs(jobs_pb2.ListJobsRequest()).jobs)


def allow_running(folder, count):
    run("tenant", "set", "default", "--max-running-jobs", count, "--data-dir", folder / "data")


@pytest.mark.parametrize(
    "language, kind, file, command",
    [
        ("python", "python", "example.py", "python example.py"),
        ("typescript", "js", "example.mjs", "node example.mjs"),
        ("go", "go", "main.go", "go run ."),
        pytest.param("rust", "rust", "src/main.rs", "cargo run --quiet", marks=pytest.mark.long),
    ],
)
def test_the_readme_installs_outside_the_checkout_and_proves(language, kind, file, command, installed, daemon, wasm):
    project = installed.project(language)
    (project / file).write_text(readme_block(language, kind))
    for path in (SMALL.key, wasm, FIXTURES / "input.json"):
        shutil.copy(path, project)
    printed = shell(command, project, PROVERD_SERVER=daemon.address).lower()
    assert str(3 * (2**128 + 1)) in printed and "true" in printed and "false" not in printed
    assert [job.state for job in jobs(daemon)] == [jobs_pb2.JOB_STATE_SUCCEEDED]


@pytest.mark.parametrize(
    "language, file, command",
    [
        ("python", "pitfalls.py", "python pitfalls.py"),
        ("typescript", "pitfalls.mjs", "node pitfalls.mjs"),
        ("go", "go/pitfalls_test.go", "go test pitfalls_test.go"),
    ],
)
def test_the_pitfalls_of_a_language_are_closed(language, file, command, installed, serve, wasm, tmp_path):
    allow_running(tmp_path, 0)
    daemon, project = serve(), installed.project(language)
    daemon.run("circuit", "add", "small", SMALL.key, "--wasm", wasm)
    daemon.run("circuit", "add", "sp1", ROLLUPS / "sp1-groth16-v5/vk.bin", "--format", "sp1")
    for path in (DRIVERS / file, ROLLUPS / "sp1-groth16-v5/receipt.json"):
        shutil.copy(path, project)
    shell(command, project, PROVERD_SERVER=daemon.address, JOB=daemon.submit("small", SMALL))


def test_large_integers_stay_exact_and_snarkjs_accepts_the_proof(connect, common, outputs):
    other, tag = BN254_ORDER // 3 + 1, 2**53 + 1
    with connect(common.address) as client:
        made = client.prove("small", inputs={"small": 201, "other": {"big": str(other)}, "tag": str(tag)})
        assert made["public"] == [str(201 * other % BN254_ORDER), str(tag)]
        assert client.verify("small", made) is True
        assert client.verify("small", made | {"public": [made["public"][0], str(tag - 1)]}) is False
        # A float that large has been rounded.
        assert refusal_of(client.prove, "small", inputs={"small": 1, "other": 1e22, "tag": 1}).reason == "MALFORMED"
    for path, value in zip(outputs, (made["proof"], made["public"]), strict=True):
        path.write_text(json.dumps(value))
    assert snarkjs("groth16", "verify", SMALL.verifying_key, outputs[1], outputs[0])


def test_each_form_of_a_witness_proves_in_a_call_and_in_a_job(connect, common, tmp_path):
    inputs = json.loads((FIXTURES / "input.json").read_text())
    bare_numbers = json.dumps({name: int(value) for name, value in inputs.items()}, indent=1)
    saved = {
        "windows.json": bare_numbers.replace("\n", "\r\n").encode("utf-16"),
        "marked.JSON": bare_numbers.encode("utf-8-sig"),
        "over a message.json": bare_numbers.replace("\n", " " * (2 << 20)).encode(),
    }
    for name, content in saved.items():
        (tmp_path / name).write_bytes(content)
    forms = [WITNESS, {"bytes": SMALL.witness}, {"inputs": inputs}, *({"file": tmp_path / name} for name in saved)]
    with connect(common.address) as client:
        for witness in forms:
            assert client.prove("small", **witness)["public"] == PUBLIC
            assert client.wait(client.submit("small", witness))["public"] == PUBLIC


def test_a_witness_over_a_message_proves_and_its_job_is_safe_to_repeat(connect, common, slow, request):
    public, witness = json.loads(slow.public.read_text()), {"file": slow.witness}
    order = request.node.callspec.id
    with connect(common.address) as client:
        assert client.prove("large", **witness)["public"] == public
        job = client.submit("large", witness, request_id=order)
        assert client.wait(job)["public"] == public
        assert client.submit("large", witness, request_id=order) == job


def test_registering_resumes_a_large_key_and_is_safe_to_repeat(connect, daemon, medium):
    # The daemon stores parts of 8 MiB, so the second try sends the ninth MiB again.
    faults = {"WriteUpload": [lost_reply(after_bytes=9 << 20)], "CreateCircuit": [lost_reply()]}
    with Relay(daemon, **faults) as relay, connect(relay.address) as client:
        assert client.add("c", medium.key) == client.add("c", medium.key) == sha256(medium.key)
        assert relay.calls["WriteUpload"] == 2
        assert 0 < relay.received["WriteUpload"] - medium.key.stat().st_size - (1 << 20) < 4096
        assert refusal_of(client.add, "c", SMALL.key).reason == "CIRCUIT_EXISTS"


def test_a_key_is_replaced_and_a_refused_one_is_not_left_behind(connect, daemon, wasm, medium):
    inputs = {"small": 2, "other": 3, "tag": 4}
    with connect(daemon.address) as client:
        assert refusal_of(client.add, "c", SMALL.witness).reason == "WRONG_FILE_KIND"
        assert refusal_of(client.add, "c", SMALL.key, r1cs=medium.r1cs).reason == "R1CS_MISMATCH"
        assert json.loads(daemon.run("circuit", "list", "--json").stdout) == []
        client.add("c", SMALL.key, wasm=wasm, r1cs=SMALL.r1cs)
        assert client.prove("c", inputs=inputs)["public"] == ["6", "4"]
        assert "replace" in refusal_of(client.add, "c", SMALL.key, drop_wasm=True).message
        client.add("c", SMALL.key, replace=True, drop_wasm=True)
        assert "witness generator" in refusal_of(client.prove, "c", inputs=inputs).message


def test_a_name_that_another_caller_frees_during_the_validation_is_bound_again(connect, daemon):
    def validating(forward, requests):
        list(forward(requests))
        return [circuits_pb2.Circuit(state=circuits_pb2.CIRCUIT_STATE_VALIDATING).SerializeToString()]

    faults = {"CreateCircuit": [validating], "GetCircuit": [failing(code_pb2.NOT_FOUND, "NOT_FOUND")]}
    with Relay(daemon, **faults) as relay, connect(relay.address) as client:
        assert refusal_of(client.add, "c", SMALL.witness).reason == "WRONG_FILE_KIND"
        assert relay.calls["CreateCircuit"] == 2


def test_receipts_and_proofs_in_bytes_get_their_verdicts(connect, daemon, tmp_path):
    sp1, risc0 = (json.loads((ROLLUPS / name / "receipt.json").read_text()) for name in ("sp1-plonk-v6", "risc0"))
    sp1_key = ROLLUPS / "sp1-plonk-v6/vk.bin"
    gnark = next(case for case in json.loads((FIXTURES / "gnark.json").read_text()) if case["commitments"])
    (tmp_path / "vk.bin").write_bytes(bytes.fromhex(gnark["key"]))
    in_bytes = {"encoding": "gnark", "proof": gnark["keccak256_proof"], "public": gnark["public"]}
    with connect(daemon.address) as client:
        client.add("sp1", sp1_key, format="sp1", vk_root=VK_ROOT, program=PROGRAM)
        client.add("other", sp1_key, format="sp1", vk_root=VK_ROOT, program=OTHER)
        client.add("risc0", ROLLUPS / "risc0/vk.json", format="risc0", control_root=VK_ROOT, control_id=CONTROL_ID)
        client.add("gnark", tmp_path / "vk.bin", format="gnark", system="groth16", curve="bn254", hash="keccak256")
        assert [client.verify("sp1", each) for each in (sp1, sp1 | {"publicValues": "0x00"})] == [True, False]
        assert [client.verify("risc0", each) for each in (risc0, risc0 | {"journal": "0x00"})] == [True, False]
        assert [client.verify("gnark", each) for each in (in_bytes, in_bytes | {"proof": gnark["proof"]})] == [
            True,
            False,
        ]
        assert refusal_of(client.verify, "other", sp1).reason == "NOT_TRUSTED"


def verdict(valid=False, refusal=None):
    return {"valid": valid, "key_sha256": "" if refusal else sha256(SMALL.key), "refusal": refusal}


def test_a_stream_answers_each_item_in_order(connect, common):
    def padded(kibibytes):
        return VALID | {"proof": PROOF | {"note": " " * (kibibytes << 10)}}

    cases = [
        (INVALID, verdict(False)),
        (OFF_CURVE, verdict(refusal="NOT_ON_CURVE")),
        (VALID | {"public": PUBLIC[1:]}, verdict(refusal="PUBLIC_COUNT_MISMATCH")),
        (padded(5000), verdict(refusal="LIMIT_EXCEEDED")),
        # More than a call may have, in bytes and then in number.
        *[(padded(60), verdict(True))] * 150,
        *[(VALID, verdict(True))] * 4200,
        (INVALID, verdict(False)),
    ]
    with connect(common.address) as client, ThreadPoolExecutor(1) as writer:
        client.send({"call": "stream", "circuit": "small"})
        writer.map(client.send, [*(item for item, _ in cases), None])
        assert [client.receive() for _ in cases] == [answer for _, answer in cases]
        assert client.receive() is None


def test_a_stream_answers_as_its_items_come_and_outlasts_a_restart(connect, serve):
    first = serve()
    first.run("circuit", "add", "c", SMALL.key)
    with connect(first.address) as client:
        client.send({"call": "stream", "circuit": "c"})
        client.send(VALID)
        assert client.receive() == verdict(True)
        first.kill()
        client.send(INVALID)
        serve(listen=first.address)
        assert client.receive() == verdict(False)
        client.send(None)
        assert client.receive() is None


def test_a_fault_of_one_item_is_no_verdict(connect, common):
    def faulting(*_):
        problem = {"code": code_pb2.UNAVAILABLE, "reason": "STORAGE_FAULT", "retryable": True}
        return [verifier_pb2.BatchVerifyResponse(results=[{"problem": problem}]).SerializeToString()]

    with Relay(common, BatchVerify=[faulting] * 2) as relay, connect(relay.address, max_tries=3) as client:
        client.send({"call": "stream", "circuit": "small"})
        client.send(VALID)
        assert client.receive() == verdict(True)
        relay.faults["BatchVerify"] = [faulting] * 3
        client.send(VALID)
        error = error_of(client.receive)
        assert (error.reason, error.refused, error.retryable) == ("STORAGE_FAULT", False, True)


def test_a_job_outlives_its_daemon_and_one_request_id_makes_one_job(connect, serve, tmp_path):
    allow_running(tmp_path, 0)  # so that the job cannot end before the kill
    first = serve()
    with connect(first.address) as client:
        client.add("c", SMALL.key)
        job = client.submit("c", WITNESS, request_id="order-1", priority=-5)
        assert error_of(client.wait, job, timeout_ms=100).reason == "DEADLINE_EXCEEDED"
        client.send({"call": "wait", "job": job, "timeout_ms": 300_000})
        first.kill()
        allow_running(tmp_path, "none")
        second = serve(listen=first.address)
        made = client.receive()
        assert made["public"] == PUBLIC
        assert client.wait(client.submit("c", WITNESS, request_id="order-1", priority=-5)) == made
        assert refusal_of(client.submit, "c", WITNESS, request_id="order-1").reason == "REQUEST_ID_CONFLICT"
    assert [(each.id, each.priority) for each in jobs(second)] == [(job, -5)]


def test_a_job_that_is_cancelled_or_late_gives_its_reason(connect, serve, tmp_path):
    allow_running(tmp_path, 0)
    with connect(serve().address) as client:
        client.add("c", SMALL.key)
        late, cancelled = client.submit("c", WITNESS, deadline_ms=1500), client.submit("c", WITNESS)
        client.call("cancel", job=cancelled)
        assert error_of(client.wait, cancelled).reason == "CANCELLED"
        assert "deadline" in error_of(client.wait, late).message


def test_a_lost_reply_makes_no_second_job(connect, daemon, wasm, tmp_path):
    daemon.run("circuit", "add", "c", SMALL.key, "--wasm", wasm)
    uploaded = tmp_path / "input.json"
    uploaded.write_text((FIXTURES / "input.json").read_text() + " " * (4 << 20))
    for count, witness in enumerate([WITNESS, {"file": uploaded}], 1):
        # INTERNAL is what a client makes of a stream that a proxy resets.
        faults = {"SubmitJob": [lost_reply()], "WatchJob": [lost_reply(code=code_pb2.INTERNAL)]}
        with Relay(daemon, **faults) as relay, connect(relay.address) as client:
            assert client.wait(client.submit("c", witness))["public"] == PUBLIC
        assert relay.calls["SubmitJob"] == relay.calls["WatchJob"] == 2
        assert len(jobs(daemon)) == count


def test_only_a_retryable_fault_is_tried_again_and_only_so_often(connect, common):
    overloaded, bug = failing(code_pb2.RESOURCE_EXHAUSTED, "OVERLOADED"), failing(code_pb2.INTERNAL, "INTERNAL")
    faults = [overloaded] * 3 + [bug, failing(code_pb2.UNAVAILABLE, "DRAINING"), overloaded]
    with Relay(common, StreamProve=faults) as relay, connect(relay.address, max_tries=3) as client:
        for reason, is_retryable, calls in [("OVERLOADED", True, 3), ("INTERNAL", False, 4)]:
            error = error_of(client.prove, "small", **WITNESS)
            assert (error.reason, error.refused, error.retryable) == (reason, False, is_retryable)
            assert relay.calls["StreamProve"] == calls
        assert client.prove("small", **WITNESS)["public"] == PUBLIC


def test_a_refusal_names_its_reason(connect, common, slow, tmp_path):
    unsatisfying, absent = tmp_path / "wrong.wtns", tmp_path / "absent"
    unsatisfying.write_bytes(SMALL.witness.read_bytes()[:-32] + (12345).to_bytes(32, "little"))
    # With one try, a refusal that came while the witness was still being sent cannot hide behind a repeat.
    with connect(common.address, max_tries=1) as client:
        for _ in range(10):
            assert refusal_of(client.prove, "absent", file=slow.witness).reason == "NOT_FOUND"
        assert refusal_of(client.prove, "small", file=SMALL_BLS.witness).reason == "CURVE_MISMATCH"
        assert refusal_of(client.prove, "small", inputs={}).reason == "INPUT_MISMATCH"
        assert refusal_of(client.wait, client.submit("small", {"file": unsatisfying})).reason == "WITNESS_UNSATISFIED"
        assert refusal_of(client.verify, "small", OFF_CURVE).reason == "NOT_ON_CURVE"
        assert "hunter2" not in refusal_of(client.prove, "small", file='{"secret": "hunter2"}').message
        for path in (absent, tmp_path):
            assert str(path) in refusal_of(client.prove, "small", file=path).message
            assert str(path) in refusal_of(client.add, "other", SMALL.key, wasm=path).message


def test_tokens_and_certificates(connect, serve, tmp_path):
    ours, theirs = certificate(tmp_path, "ours"), certificate(tmp_path, "theirs")
    server, user = signed(tmp_path, "server", ours), signed(tmp_path, "user", ours)
    daemon = serve("--auth", "tokens", "--tls-cert", server[0], "--tls-key", server[1], "--tls-client-ca", ours[0])
    tls = {"SERVER_CA": ours[0], "CLIENT_CERT": user[0], "CLIENT_KEY": user[1]}
    token_file = tmp_path / "token"
    token_file.write_bytes(f"{issue(daemon, 'team', 'admin')}\r\n".encode("utf-16"))
    verifier = issue(daemon, "team", "verify")

    with connect(daemon.address, TOKEN_FILE=token_file, TOKEN=verifier, **tls) as client:
        client.add("c", SMALL.key)
        assert client.wait(client.submit("c", WITNESS))["public"] == PUBLIC
    with connect(f"https://{daemon.address}/", TOKEN=f" {verifier}\n", **tls) as client:
        assert client.verify("c", VALID) is True
        assert refusal_of(client.prove, "c", **WITNESS).reason == "PERMISSION_DENIED"
    with connect(daemon.address, **tls) as client:
        assert refusal_of(client.verify, "c", VALID).reason == "UNAUTHENTICATED"

    # So many tries would outlast the test.
    for wrong, cause in [(tls | {"SERVER_CA": theirs[0]}, "certificate"), ({"SERVER_CA": ours[0]}, "")]:
        with connect(daemon.address, max_tries=10**6, TOKEN=verifier, **wrong) as client:
            message = error_of(client.verify, "c", VALID).message
            assert "no daemon answers" in message and cause in message.lower()


def test_a_daemon_that_has_never_answered_is_not_waited_for(connect):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with connect(address, max_tries=10**6) as client:
            error = error_of(client.verify, "c", VALID)
    assert error.retryable and "no daemon answers" in error.message and address in error.message


def test_unsafe_settings_are_refused_and_no_secret_is_quoted(connect, common):
    # The kernel takes this address for the machine itself, so nothing leaves it even if the check fails.
    beyond_loopback = common.address.replace("127.0.0.1", "0.0.0.0")
    cases = [
        (beyond_loopback, {"TOKEN": "hunter2"}, "in the clear"),
        (beyond_loopback, {"TOKEN": "hunter2", "ALLOW_PLAINTEXT": "0"}, "in the clear"),
        (f"http://user:hunter2@{common.address}", {}, "must be http://HOST:PORT"),
        (common.address, {"TOKEN": "hunter2 hunter2"}, "PROVERD_TOKEN should hold one token"),
        (common.address, {"SERVER_CA": SMALL.proof}, "holds no certificate"),
    ]
    for address, variables, words in cases:
        with connect(address, **variables) as client:
            message = refusal_of(client.verify, "small", VALID).message
        assert words in message and "hunter2" not in message
    with connect(beyond_loopback, TOKEN="hunter2", ALLOW_PLAINTEXT="1") as client:
        assert client.verify("small", VALID) is True
