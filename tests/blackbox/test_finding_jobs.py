"""Jobs by their request id, their circuit and their state."""

import json

from harness import SMALL, run
from proverd.v1 import jobs_pb2, jobs_pb2_grpc
from test_api import prove_request


def listed(daemon, *flags):
    return [job["id"] for job in json.loads(daemon.run("job", "list", *flags, "--json").stdout)]


def test_a_job_is_found_by_its_request_id_and_listed_with_its_reason(daemon, tmp_path):
    wrong = tmp_path / "wrong.wtns"
    wrong.write_bytes(SMALL.witness.read_bytes()[:-32] + bytes([7]) + bytes(31))
    for name in ("ours", "others"):
        daemon.run("circuit", "add", name, SMALL.key)
    good = daemon.submit("ours", SMALL, "--request-id", "'; order 1")
    bad, other = (daemon.run("prove", name, wrong, "--detach").stdout.strip() for name in ("ours", "others"))
    for job in (good, bad, other):
        daemon.run("job", "wait", job, status=[0, 2])

    assert json.loads(daemon.run("job", "show", "--request-id", "'; order 1", "--json").stdout) == daemon.job(good)
    assert "request id" in daemon.run("job", "show", "--request-id", "order", status=2).stderr
    assert listed(daemon, "--circuit", "ours") == [bad, good]
    _, row = daemon.run("job", "list", "--circuit", "ours", "--state", "failed").stdout.splitlines()
    assert row.startswith(bad) and row.endswith("WITNESS_UNSATISFIED")

    search = jobs_pb2_grpc.JobsStub(daemon.channel).ListJobs
    [found] = search(jobs_pb2.ListJobsRequest(request_id="'; order 1")).jobs
    assert (found.id, found.WhichOneof("outcome")) == (good, None)
    assert not search(jobs_pb2.ListJobsRequest(request_id="'; order 1", state="JOB_STATE_FAILED")).jobs


def test_the_jobs_of_a_rare_circuit_are_found_behind_many_others(serve, tmp_path):
    run("tenant", "set", "default", "--max-running-jobs", "0", "--data-dir", tmp_path / "data")
    daemon = serve()
    for name in ("rare", "common"):
        daemon.run("circuit", "add", name, SMALL.key)
    stub = jobs_pb2_grpc.JobsStub(daemon.channel)
    rare = [daemon.submit("rare", SMALL) for _ in range(3)]
    common = jobs_pb2.SubmitJobRequest(prove=prove_request("common", SMALL))
    for _ in range(11):
        assert all(call.result().id for call in [stub.SubmitJob.future(common) for _ in range(100)])
    rare.append(daemon.submit("rare", SMALL))

    assert listed(daemon, "--circuit", "rare") == rare[::-1]
    assert listed(daemon, "--circuit", "rare", "--limit", "2") == rare[:1:-1]
    assert len(set(listed(daemon, "--circuit", "common", "--limit", "5000"))) == 1100
