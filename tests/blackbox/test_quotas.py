"""Quotas across replicas."""

import collections

import pytest
from harness import SMALL, eventually, run
from proverd.v1 import circuits_pb2, circuits_pb2_grpc, jobs_pb2, jobs_pb2_grpc
from stored import assert_usage_is_counted, storage

pytestmark = pytest.mark.slow

PROOF = jobs_pb2.SubmitJobRequest(prove={"circuit": {"name": "c"}, "witness": {"wtns": SMALL.witness.read_bytes()}})


@pytest.fixture
def shared():
    with storage("postgres") as data_env_and_server:
        yield data_env_and_server


def statuses(calls):
    return collections.Counter(call.code().name for call in calls)


def test_two_replicas_together_keep_to_each_quota(shared, serve):
    data, env, postgres = shared
    quotas = ["--max-queued-jobs", "10", "--max-running-jobs", "0", "--max-stored", "10MiB"]
    run("tenant", "set", "default", *quotas, env=env)
    replicas = [serve(data=data / name, env=env) for name in ("first", "second")]
    replicas[0].run("circuit", "add", "c", SMALL.key)

    queues = [jobs_pb2_grpc.JobsStub(replica.channel) for replica in replicas]
    submitted = [queue.SubmitJob.future(PROOF) for queue in queues * 30]
    assert statuses(submitted) == {"OK": 10, "RESOURCE_EXHAUSTED": 50}
    files = [circuits_pb2_grpc.CircuitsStub(replica.channel) for replica in replicas]
    witness = circuits_pb2.CreateUploadRequest(kind="UPLOAD_KIND_WITNESS", size_bytes=3 << 20)
    created = [stub.CreateUpload.future(witness) for stub in files * 30]
    assert statuses(created) == {"OK": 3, "FAILED_PRECONDITION": 57}

    run("tenant", "set", "default", "--max-running-jobs", "1", env=env)
    most_running = 0

    def have_all_succeeded():
        nonlocal most_running
        states = collections.Counter(postgres.sql("SELECT state FROM jobs"))
        most_running = max(most_running, states["running"])
        return states == {"succeeded": 10}

    eventually(have_all_succeeded)
    assert most_running <= 1
    assert_usage_is_counted(data, postgres)
