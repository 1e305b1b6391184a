"""Tokens, roles, tenants, TLS, and the witness key."""

import hashlib
import json
import queue
from contextlib import closing
from datetime import datetime

import grpc
import pytest
from certificates import certificate, signed
from google.protobuf import message_factory
from harness import SLOWLY, SMALL, eventually, run
from proverd.v1 import circuits_pb2, devices_pb2, engine_pb2, jobs_pb2, pairings_pb2, prover_pb2, verifier_pb2
from workers import Worker

ROLES = ["verify", "prove", "admin", "operator"]
MODULES = [circuits_pb2, devices_pb2, jobs_pb2, pairings_pb2, prover_pb2, verifier_pb2]
METHODS = {
    method.name: method
    for module in MODULES
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
}
# The table of docs/security.md.
LEAST_ROLE = {"Verifier": "verify", "Pairings": "verify", "Prover": "prove", "Jobs": "prove", "Devices": "operator"}
LEAST_ROLE |= dict.fromkeys(["GetCircuit", "ListCircuits", "ExportVerifyingKey"], "verify")
LEAST_ROLE |= dict.fromkeys(["CreateUpload", "WriteUpload", "GetUpload", "DeleteUpload", "DownloadArtifact"], "prove")
LEAST_ROLE |= dict.fromkeys(["CreateCircuit", "ReplaceCircuit", "PruneCircuit", "DeleteCircuit"], "admin")
FILES = {"proof_json": SMALL.proof.read_text(), "public_json": SMALL.public.read_text()}


def admin(daemon, *words, **options):
    return run(*words, "--data-dir", daemon.data, **options).stdout.strip()


def issue(daemon, tenant, role):
    return admin(daemon, "token", "issue", "--tenant", tenant, "--role", role)


def start(channel, method, token, requests):
    """On the wire, every kind of call is a stream each way."""
    kinds = [message_factory.GetMessageClass(kind) for kind in (method.input_type, method.output_type)]
    path = f"/{method.containing_service.full_name}/{method.name}"
    stub = channel.stream_stream(path, lambda fields: kinds[0](**fields).SerializeToString(), kinds[1].FromString)
    return stub(requests, metadata=[("authorization", f"Bearer {token}")] if token else [], timeout=120)


def call(channel, method, token, fields):
    """The status, and the replies or the message."""
    try:
        return "OK", list(start(channel, method, token, iter([fields])))
    except grpc.RpcError as error:
        return error.code().name, error.details()


@pytest.fixture
def guarded(serve):
    return serve("--auth", "tokens")


def test_every_rpc_needs_a_live_token_with_its_role(guarded):
    tokens = {role: issue(guarded, "team", role) for role in ROLES[:3]}
    tokens["operator"], revoked = (issue(guarded, "default", "admin") for _ in range(2))
    assert call(guarded.channel, METHODS["ListDevices"], revoked, {})[0] == "OK"
    admin(guarded, "token", "revoke", revoked.split("_")[1])
    eventually(lambda: call(guarded.channel, METHODS["ListDevices"], revoked, {})[0] == "UNAUTHENTICATED")
    for name, method in METHODS.items():
        assert [call(guarded.channel, method, token, {})[0] for token in (None, revoked)] == ["UNAUTHENTICATED"] * 2
        least = ROLES.index(LEAST_ROLE.get(name) or LEAST_ROLE[method.containing_service.name])
        statuses = [call(guarded.channel, method, tokens[role], {})[0] for role in ROLES]
        assert [status == "PERMISSION_DENIED" for status in statuses] == [rank < least for rank in range(4)], name
        assert "UNAUTHENTICATED" not in statuses

    assert "PROVERD_TOKEN" in guarded.run("circuit", "list", status=2).stderr
    assert [token["role"] for token in json.loads(admin(guarded, "token", "list", "--json"))][:3] == ROLES[:3]
    secret = tokens["admin"].split("_")[2].encode()
    assert not any(secret in path.read_bytes() for path in [guarded.log, *guarded.data.glob("proverd.db*")])
    assert guarded.get("/readyz")[0] == 200


def test_every_rpc_of_a_worker_needs_its_token(tmp_path):
    with closing(Worker(tmp_path)) as worker:
        channel = grpc.insecure_channel(worker.address, [("grpc.enable_http_proxy", 0)])
        for method in engine_pb2.DESCRIPTOR.services_by_name["Engine"].methods:
            assert [call(channel, method, token, {})[0] for token in (None, "x" * 32)] == ["UNAUTHENTICATED"] * 2


def requests_naming(name, digest, upload_id, job_id):
    """For each RPC, every way in which it can name something that a tenant owns."""
    circuits = [{"name": name}, {"files": {"key_sha256": digest}}]
    verifies = [{"circuit": circuit, "proof": {"snarkjs": FILES}} for circuit in circuits]
    proves = [{"circuit": circuit, "witness": {"wtns": SMALL.witness.read_bytes()}} for circuit in circuits]
    stored, eip = {"sha256": digest}, {"curve": "CURVE_BN254", "encoding": "POINT_ENCODING_EIP"}
    own = {"circuit": {"name": "own"}, "witness": {"wtns_upload_id": upload_id}}
    return {
        **dict.fromkeys(["WriteUpload", "GetUpload", "DeleteUpload"], [{"upload_id": upload_id}]),
        **dict.fromkeys(["CreateCircuit", "ReplaceCircuit"], [{"name": "new", "files": {"key_sha256": digest}}]),
        **dict.fromkeys(["GetCircuit", "PruneCircuit", "DeleteCircuit"], [{"name": name}]),
        **dict.fromkeys(["GetJob", "WatchJob", "CancelJob", "DeleteJob"], [{"job_id": job_id}]),
        **dict.fromkeys(["BatchVerify", "StreamVerify"], [{"requests": verifies}]),
        **dict.fromkeys(
            ["CommitToBlob", "OpenBlob", "ComputeCells", "RecoverBlob", "VerifyOpenings"],
            [{"setup": circuit} for circuit in circuits],
        ),
        "DownloadArtifact": [stored],
        "ExportVerifyingKey": [{"circuit": circuit} for circuit in circuits],
        "Verify": verifies,
        "Prove": proves,
        "StreamProve": [{"request": {"circuit": circuit}} for circuit in circuits],
        "Commit": [{"circuit": circuit} for circuit in circuits],
        "SubmitJob": [*({"prove": prove} for prove in [*proves, own]), {"pairing": eip | {"pairs": stored}}],
        "ComputePairing": [eip | {"pairs": stored}],
        "ComputeMsm": [eip | {"terms": stored, "group": "GROUP_G1"}],
        "ComputeNtt": [{"curve": "CURVE_BN254", "values": stored}],
    }


def test_another_tenants_things_are_as_if_they_did_not_exist(guarded):
    owner, other = (issue(guarded, tenant, "admin") for tenant in ("owner", "other"))
    guarded.run("circuit", "add", "hidden", SMALL.key, env={"PROVERD_TOKEN": owner})
    guarded.run("circuit", "add", "own", SMALL.folder / "uncontributed.zkey", env={"PROVERD_TOKEN": other})
    words = ["prove", "hidden", SMALL.witness, "--detach", "--request-id", "same"]
    job_id = guarded.run(*words, env={"PROVERD_TOKEN": owner}).stdout.strip()
    key = SMALL.key.read_bytes()
    begin = {"kind": "UPLOAD_KIND_ARTIFACT", "size_bytes": len(key), "sha256": hashlib.sha256(key).hexdigest()}
    [upload] = call(guarded.channel, METHODS["CreateUpload"], owner, begin)[1]

    real = requests_naming("hidden", begin["sha256"], upload.id, job_id)
    unreal = requests_naming("absent", "0" * 64, "0" * 32, "0" * 36)
    for name in real:
        answers = [
            str([call(guarded.channel, METHODS[name], other, fields) for fields in requests[name]])
            for requests in (real, unreal)
        ]
        assert answers[0].replace("hidden", "absent") == answers[1] and "VALID\n" not in answers[0], name
    assert call(guarded.channel, METHODS["Verify"], owner, real["Verify"][1])[0] == "OK"

    def answer(name, fields):
        return call(guarded.channel, METHODS[name], other, fields)[1][0]

    assert [circuit.name for circuit in answer("ListCircuits", {}).circuits] == ["own"]
    assert not answer("ListJobs", {}).jobs
    assert upload.complete and not answer("CreateUpload", begin).complete
    words[1] = "own"
    assert guarded.run(*words, env={"PROVERD_TOKEN": other}).stdout.strip() != job_id
    owning_nothing = {"HashToCurve", "VerifySignatures", "AggregateSignatures", "EncryptToIdentity"}
    owning_nothing |= {"ListDevices", "DrainDevice"}
    assert set(METHODS) == {*real, "ListCircuits", "ListJobs", "CreateUpload", *owning_nothing}


def test_revoking_a_token_ends_its_stream(guarded):
    token, requests = issue(guarded, "team", "admin"), queue.Queue()
    guarded.run("circuit", "add", "c", SMALL.verifying_key, env={"PROVERD_TOKEN": token})
    answers = start(guarded.channel, METHODS["StreamVerify"], token, iter(requests.get, None))

    def is_refused():
        requests.put({"requests": [{"circuit": {"name": "c"}, "proof": {"snarkjs": FILES}}]})
        try:
            return next(answers).response.verdict != verifier_pb2.VERDICT_VALID
        except grpc.RpcError as error:
            return error.code() == grpc.StatusCode.UNAUTHENTICATED

    assert not is_refused()
    admin(guarded, "token", "revoke", token)
    eventually(is_refused)
    requests.put(None)


def test_quotas_bind_their_own_tenant_alone(serve, tmp_path):
    settings = ["--max-queued-jobs", "2", "--max-running-jobs", "0", "--max-stored", "100KiB"]
    run("tenant", "set", "small", *settings, "--data-dir", tmp_path / "data")
    daemon = serve("--auth", "tokens")
    small, other = (issue(daemon, tenant, "prove") for tenant in ("small", "other"))
    empty = {"pairing": {"curve": "CURVE_BN254", "encoding": "POINT_ENCODING_EIP", "pairs": {"data": b""}}}
    answers = [call(daemon.channel, METHODS["SubmitJob"], token, empty) for token in (small, small, other)]
    eventually(lambda: call(daemon.channel, METHODS["SubmitJob"], small, empty)[0] == "RESOURCE_EXHAUSTED")
    daemon.run("job", "wait", answers[2][1][0].id, env={"PROVERD_TOKEN": other})
    assert call(daemon.channel, METHODS["GetJob"], small, {"job_id": answers[0][1][0].id})[1][0].attempts == 0
    large = {"kind": "UPLOAD_KIND_WITNESS", "size_bytes": 200_000}
    statuses = [call(daemon.channel, METHODS["CreateUpload"], token, large)[0] for token in (small, other)]
    assert statuses == ["FAILED_PRECONDITION", "OK"]

    assert "max_stored_bytes 102400" in admin(daemon, "tenant", "set", "small", "--max-running-jobs", "none")
    daemon.run("job", "wait", answers[0][1][0].id, env={"PROVERD_TOKEN": small})


def test_mutual_tls_guards_a_daemon_and_its_worker(serve, tmp_path, outputs):
    ours, theirs = certificate(tmp_path, "ours"), certificate(tmp_path, "theirs")
    server, client, stranger = (signed(tmp_path, *made) for made in [("s", ours), ("c", ours), ("x", theirs)])
    client[0].write_bytes(b"\xef\xbb\xbf" + client[0].read_bytes().replace(b"\n", b"\r\n"))
    serving = ["--tls-cert", server[0], "--tls-key", server[1], "--tls-client-ca", ours[0]]
    with closing(Worker(tmp_path, *serving, env={})) as worker:
        calling = ["--worker-ca", ours[0], "--worker-client-cert", client[0], "--worker-client-key", client[1]]
        daemon = serve(*serving, *calling, "--device", f"remote:https://{worker.address}?secrets")
        eventually(lambda: daemon.events("device ready"))

    def showing(identity, authority):
        return ["--server-ca", authority[0], "--client-cert", identity[0], "--client-key", identity[1]]

    daemon.run("prove", SMALL.key, SMALL.witness, *outputs, *showing(client, ours))
    assert "--server-ca" in daemon.run("devices", *showing(client, theirs), status=3).stderr
    for flags in (showing(stranger, ours), ["--server-ca", ours[0]], []):
        daemon.run("devices", *flags, status=3)
    assert "private key" in run("serve", "--tls-cert", server[0], "--tls-key", server[0], status=2).stderr


def test_queued_jobs_and_request_ids_outlive_a_rotation_of_the_witness_key(serve, tmp_path, outputs):
    old, new = ({"PROVERD_WITNESS_KEY": digit * 64} for digit in "ab")
    both = {"PROVERD_WITNESS_KEY": f"{'b' * 64},{'a' * 64}"}
    run("tenant", "set", "default", "--max-running-jobs", "0", "--data-dir", tmp_path / "data")
    daemon = serve(*SLOWLY, env=old)
    daemon.run("circuit", "add", "c", SMALL.key)
    first = daemon.submit("c", SMALL, "--request-id", "first")
    daemon.kill()
    assert "another witness key" in run("rotate-witness-key", "--data-dir", daemon.data, env=new, status=2).stderr

    daemon = serve(env=both)
    second = daemon.submit("c", SMALL)
    counts = [json.loads(admin(daemon, "rotate-witness-key", "--json", env=both))["resealed"] for _ in range(2)]
    assert counts == [1, 0]
    daemon.kill()
    admin(daemon, "tenant", "set", "default", "--max-running-jobs", "none")
    daemon = serve(env=new)
    assert daemon.submit("c", SMALL, "--request-id", "first") == first
    for job in (first, second):
        daemon.run("job", "wait", job, *outputs)


def test_a_token_stops_working_when_it_expires(guarded):
    flags = ["token", "issue", "--role", "verify", "--expires-in"]
    brief, lasting = (admin(guarded, *flags, time) for time in ("1s", "1h"))
    eventually(lambda: call(guarded.channel, METHODS["ListCircuits"], brief, {})[0] == "UNAUTHENTICATED")
    assert "expired" in call(guarded.channel, METHODS["ListCircuits"], brief, {})[1]
    assert call(guarded.channel, METHODS["ListCircuits"], lasting, {})[0] == "OK"

    listed = json.loads(admin(guarded, "token", "list", "--json"))
    lifetimes = [datetime.fromisoformat(each["expires"]) - datetime.fromisoformat(each["created"]) for each in listed]
    assert [round(lifetime.total_seconds()) for lifetime in lifetimes] == [1, 3600]
    for time in ("0s", "101years", "soon"):
        admin(guarded, *flags, time, status=2)
