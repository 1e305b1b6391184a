"""The JSON calls, as curl, a program and a web page make them."""

import codecs
import hashlib
import json
import re
import subprocess
from contextlib import closing

import openapi_spec_validator
import pytest
from certificates import certificate, signed
from harness import ROOT, SLOWLY, SMALL, SMALL_BLS, environment, eventually, run, snarkjs
from nginx import NGINX, Nginx
from proverd.v1 import circuits_pb2
from services import running
from test_rollups import KEYS, key, receipt, statement
from test_security import issue
from web import BINARY_BODY, OPENAPI, Web, answer_on

INPUTS = {"small": "201", "other": str(2**200), "tag": "7"}
PUBLIC = [str(201 * 2**200), "7"]
WITNESS = SMALL.witness.read_bytes()
CLAIM = {"proof": json.loads(SMALL.proof.read_text()), "public": json.loads(SMALL.public.read_text())}
PAGE = "https://app.example"


@pytest.fixture
def web(daemon, factors):
    daemon.run("circuit", "add", "transfer", SMALL.key, "--wasm", factors.wasm)
    return Web(daemon)


def snarkjs_accepts(made, folder):
    for name in ("proof", "public"):
        (folder / f"{name}.json").write_text(json.dumps(made[name]))
    return snarkjs("groth16", "verify", SMALL.verifying_key, folder / "public.json", folder / "proof.json")


def shell(script, folder):
    variables = environment({"no_proxy": "127.0.0.1"})
    return subprocess.check_output(["sh", "-ec", script], cwd=folder, env=variables, text=True, timeout=120)


def test_the_openapi_file_is_valid_and_each_of_its_calls_is_served(web):
    openapi_spec_validator.validate(OPENAPI)
    job = web.submit("transfer", INPUTS).body["id"]
    bodies = {"prove": INPUTS, "verify": CLAIM, "submitJob": INPUTS, "getJob": None}
    for template, operations in OPENAPI["paths"].items():
        path = template.format(circuit="transfer", id=job)
        [(method, operation)] = operations.items()
        assert web.call(method.upper(), path, bodies.pop(operation["operationId"])).status == 200
        refused = web.call("PUT", path)
        assert (refused.status, refused.headers["Allow"]) == (405, method.upper())
    assert not bodies


def test_the_commands_of_the_manual_give_proofs_that_snarkjs_accepts(web, tmp_path):
    (tmp_path / "input.json").write_text(json.dumps(INPUTS))
    (tmp_path / "witness.wtns").write_bytes(WITNESS)
    script = re.search(r"```sh\n(.*?)```", (ROOT / "docs/http.md").read_text(), re.DOTALL)[1]
    verdict, from_witness, job = map(
        json.loads, shell(script.replace("127.0.0.1:50051", web.address), tmp_path).splitlines()
    )
    made = json.loads((tmp_path / "made.json").read_text())

    assert verdict == {"verdict": "valid", "key_sha256": hashlib.sha256(SMALL.key.read_bytes()).hexdigest()}
    assert [each["public"] for each in (made, from_witness, job)] == [PUBLIC, CLAIM["public"], PUBLIC]
    assert job["state"] == "succeeded"
    assert snarkjs_accepts(made, tmp_path) and snarkjs_accepts(job, tmp_path)


def test_a_body_may_come_as_people_save_and_send_it(web):
    text = json.dumps(INPUTS, indent=2).replace("\n", "\r\n")
    in_pieces = (text[start : start + 7].encode() for start in range(0, len(text), 7))
    for body in [codecs.BOM_UTF8 + text.encode(), text.encode("utf-16"), in_pieces]:
        made = web.prove("transfer", body, {"Content-Type": "application/x-www-form-urlencoded"}).body
        assert made["public"] == PUBLIC
    assert web.verify("transfer", json.dumps(made, indent=2).encode("utf-16")).body["verdict"] == "valid"
    assert web.verify("transfer", made | {"public": ["1", "7"]}).body["verdict"] == "invalid"


def test_each_refusal_names_its_cause(web):
    for answer, failure, words in [
        (web.prove("transfer", {}), (400, "INPUT_MISMATCH"), "missing"),
        (web.prove("transfer", b""), (400, "WRONG_FILE_KIND"), "empty"),
        (web.prove("transfer", WITNESS), (400, "WRONG_FILE_KIND"), "application/octet-stream"),
        (web.prove("transfer", INPUTS, BINARY_BODY), (400, "WRONG_FILE_KIND"), "JSON"),
        (web.prove("transfer", WITNESS[:-9], BINARY_BODY), (400, "TRUNCATED"), "witness"),
        (web.prove("transfer", SMALL_BLS.witness.read_bytes(), BINARY_BODY), (400, "CURVE_MISMATCH"), "witness"),
        (web.prove("transfer", INPUTS, {"Content-Encoding": "gzip"}), (400, "BAD_REQUEST"), "compressed"),
        (web.prove("unknown", INPUTS), (404, "NOT_FOUND"), "no circuit named unknown"),
        (web.prove("a%0Ab", INPUTS), (400, "BAD_REQUEST"), "name"),
        (web.verify("transfer", {"proof": CLAIM["proof"]}), (400, "MALFORMED"), "public"),
        (web.verify("transfer", CLAIM | {"public": ["1"]}), (400, "PUBLIC_COUNT_MISMATCH"), "2"),
        (web.submit("transfer", INPUTS, {"Idempotency-Key": "k" * 129}), (400, "BAD_REQUEST"), "128"),
        (web.job("unknown"), (404, "NOT_FOUND"), "job"),
        (web.job("unknown", wait="30"), (400, "BAD_REQUEST"), "30s"),
        (web.job("unknown", wait="11m"), (400, "BAD_REQUEST"), "10m"),
        (web.call("GET", "/"), (404, "NOT_FOUND"), "/v1/circuits/NAME:prove"),
    ]:
        assert answer.failure == failure and words in answer.body["message"], answer.body


def test_a_large_body_is_refused_before_it_is_sent_or_after(web):
    for path in ["transfer:prove", "transfer:verify", "transfer/jobs"]:
        with closing(web.start("POST", f"/v1/circuits/{path}", None, {"Content-Length": str(2**62)})) as unsent:
            assert answer_on(unsent).failure == (400, "LIMIT_EXCEEDED")
    # This client reads nothing until it has sent all.
    large = bytes(32 << 20)
    assert web.prove("unknown", large, BINARY_BODY).failure == (404, "NOT_FOUND")
    assert web.submit("transfer", iter([large]), BINARY_BODY).failure == (400, "WITNESS_LENGTH_MISMATCH")


@pytest.mark.parametrize("name", KEYS)
def test_the_verdict_on_a_receipt_names_its_program(daemon, name):
    daemon.run("circuit", "add", "c", *key(name))
    answer = Web(daemon).verify("c", receipt(name).read_bytes()).body
    assert answer.items() >= ({"verdict": "valid"} | statement(name)).items()


def test_a_job_is_found_again_by_its_key_and_shows_how_it_ended(daemon, web):
    order = {"Idempotency-Key": "order 1"}
    first = web.submit("transfer", INPUTS, order).body
    assert web.submit("transfer", INPUTS | {"tag": "8"}, order).failure == (409, "REQUEST_ID_CONFLICT")
    failed = web.job(web.submit("transfer", INPUTS | {"small": "256"}).body["id"]).body
    assert (failed["state"], failed["reason"]) == ("failed", "ASSERTION_FAILED")

    done = web.job(first["id"]).body
    daemon.run("circuit", "remove", "transfer")
    assert web.submit("transfer", INPUTS, order).body == done
    assert (done["state"], done["public"], daemon.job(done["id"])["request_id"]) == ("succeeded", PUBLIC, "order 1")


def test_a_wait_ends_with_the_job_as_it_is(serve, tmp_path):
    run("tenant", "set", "default", "--max-running-jobs", "0", "--data-dir", tmp_path / "data")
    daemon = serve()
    daemon.run("circuit", "add", "c", SMALL.key)
    web = Web(daemon)
    job = web.submit("c", WITNESS, BINARY_BODY).body
    assert web.job(job["id"], wait="200ms").body == job == {"id": job["id"], "state": "queued"}
    with closing(web.start("GET", f"/v1/jobs/{job['id']}?wait=10m")) as waiting:
        daemon.run("job", "cancel", job["id"])
        assert answer_on(waiting).body["state"] == "cancelled"


@pytest.mark.slow
def test_a_witness_may_be_larger_than_a_message_and_a_disconnect_cancels_its_proof(serve, slow):
    daemon = serve(*SLOWLY)
    daemon.run("circuit", "add", "c", slow.key)
    web = Web(daemon)
    with closing(web.start("POST", "/v1/circuits/c:prove", slow.witness.read_bytes(), BINARY_BODY)):
        eventually(lambda: '"running"' in daemon.get("/status.json")[1])
    eventually(lambda: daemon.metric('proverd_rpcs_total{code="Cancelled",method="proverd.v1.Prover/Prove"}'))

    headers = BINARY_BODY | {"Idempotency-Key": "large"}
    [job] = {web.submit("c", slow.witness.read_bytes(), headers).body["id"] for _ in range(2)}
    assert web.job(job).body["public"] == json.loads(slow.public.read_text())
    assert daemon.metric('proverd_proofs_total{outcome="proved"}') == 1


def test_tokens_roles_and_tenants_hold_as_over_grpc(serve):
    daemon = serve("--auth", "tokens")
    owner = issue(daemon, "ours", "admin")
    daemon.run("circuit", "add", "c", SMALL.key, env={"PROVERD_TOKEN": owner})
    job = Web(daemon, owner).submit("c", WITNESS, BINARY_BODY).body["id"]

    for token, statuses in [
        (None, [401] * 4),
        ("a guess", [401] * 4),
        (issue(daemon, "ours", "verify"), [200, 403, 403, 403]),
        (issue(daemon, "ours", "prove"), [200] * 4),
        (issue(daemon, "theirs", "admin"), [404] * 4),
    ]:
        web = Web(daemon, token)
        # With tokens, the daemon may have any name.
        answers = [web.verify("c", CLAIM, {"Host": "prover.example"}), web.prove("c", WITNESS, BINARY_BODY)]
        answers += [web.submit("c", WITNESS, BINARY_BODY), web.job(job)]
        assert [answer.status for answer in answers] == statuses
    for code, count in [("Unauthenticated", 2), ("PermissionDenied", 1), ("Ok", 1), ("NotFound", 1)]:
        assert daemon.metric(f'proverd_rpcs_total{{code="{code}",method="proverd.v1.Prover/Prove"}}') == count


@pytest.mark.parametrize("version", ["1.1", "2"])
def test_both_versions_of_http_are_served_under_tls(serve, tmp_path, version):
    authority = certificate(tmp_path, "authority")
    chain, private_key = signed(tmp_path, "server", authority)
    daemon = serve("--tls-cert", chain, "--tls-key", private_key)
    url = f"https://{daemon.address}"
    run("--server", url, "--server-ca", authority[0], "circuit", "add", "c", SMALL.verifying_key)
    (tmp_path / "claim").write_text(json.dumps(CLAIM))
    curl = (
        f"curl -s --http{version} --cacert {authority[0]} {url}/v1/circuits/c:verify -d @claim -w '%{{http_version}}'"
    )

    answer, spoken = shell(curl, tmp_path).splitlines()
    assert (json.loads(answer)["verdict"], spoken) == ("valid", version)
    assert "PERMISSION_DENIED" in shell(f"{curl} -H 'Host: rebound.example'", tmp_path)
    (tmp_path / "claim").write_text(" " * (8 << 20))
    assert "LIMIT_EXCEEDED" in shell(curl, tmp_path)


@pytest.mark.slow
@pytest.mark.skipif(not NGINX, reason="nginx is not installed")
def test_the_calls_pass_through_nginx(web, tmp_path):
    (tmp_path / "input.json").write_text(json.dumps(INPUTS))
    with running(Nginx, tmp_path, web.address, "60s") as nginx:
        curl = f"curl -s --http2-prior-knowledge http://{nginx.address}/v1/circuits"
        assert json.loads(shell(f"{curl}/transfer:prove -d @input.json", tmp_path))["public"] == PUBLIC
        assert json.loads(shell(f"{curl}/transfer:verify -d @input.json", tmp_path))["reason"] == "MALFORMED"


def test_only_an_invited_page_gets_in(serve):
    daemon = serve("--allow-origin", "HTTPS://App.example:443/")
    daemon.run("circuit", "add", "c", SMALL.key)
    web = Web(daemon)
    for origin in ["https://app.example.evil.example", "http://app.example", f"http://{daemon.address}", "null", ""]:
        answer = web.verify("c", CLAIM, {"Origin": origin})
        assert answer.failure == (403, "PERMISSION_DENIED") and "Access-Control-Allow-Origin" not in answer.headers
        assert web.call("OPTIONS", "/v1/circuits/c:verify", None, {"Origin": origin}).status == 403
    for host, status in [("rebound.example", 403), ("127.0.0.1.example", 403), ("LocalHost:1", 200), ("[::1]", 200)]:
        assert web.verify("c", CLAIM, {"Host": host}).status == status

    for answer in [web.verify(name, CLAIM, {"Origin": PAGE}) for name in ("c", "unknown")]:
        assert answer.status != 403 and answer.headers["Access-Control-Allow-Origin"] == PAGE
    with closing(web.start("OPTIONS", "/v1/circuits/c/jobs", None, {"Origin": PAGE})) as preflight:
        allowed = preflight.getresponse()
        assert allowed.status == 204 and "idempotency-key" in allowed.headers["Access-Control-Allow-Headers"]


def test_a_page_cannot_dress_a_post_up_as_grpc(daemon, web, tmp_path):
    message = circuits_pb2.DeleteCircuitRequest(name="transfer").SerializeToString()
    (tmp_path / "framed").write_bytes(len(message).to_bytes(5, "big") + message)
    curl = f"curl -s http://{daemon.address}/proverd.v1.Circuits/DeleteCircuit --data-binary @framed"
    for flags in [
        "--http1.1 -H 'Content-Type: application/grpc'",
        "--http2-prior-knowledge -H 'Content-Type: text/plain'",
    ]:
        assert json.loads(shell(f"{curl} {flags}", tmp_path))["reason"] == "NOT_FOUND"
    assert web.verify("transfer", CLAIM).status == 200


@pytest.mark.parametrize("origin", ["*", "https://*.example", "app.example", "https://app.example/path", "null"])
def test_what_is_no_origin_is_refused_at_the_start(origin):
    assert "SCHEME://HOST" in run("serve", "--allow-origin", origin, status=2).stderr
