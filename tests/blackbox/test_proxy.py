"""Calls that are silent for longer than a real nginx allows."""

import json
import shutil
import subprocess
import threading
import time
from contextlib import ExitStack, closing

import pytest
from bucket import FaultyBucket
from harness import BINARY, SLOWLY, SMALL, environment, eventually, run
from nginx import NGINX, Nginx
from proverd.v1 import jobs_pb2 as jobs
from proverd.v1 import jobs_pb2_grpc
from services import Minio, running

pytestmark = pytest.mark.slow

if not (NGINX and shutil.which("minio")):
    pytest.skip("nginx or minio is not installed", allow_module_level=True)


class Reads:
    """Counts the reads of stored files, and holds those past `allowed`, as if the files were very large."""

    def __init__(self):
        self.count, self.allowed, self.released = 0, None, threading.Event()

    def __call__(self, method, path):
        if method == "GET" and "list-type" not in path:
            self.count += 1
            if self.allowed is not None and self.count > self.allowed:
                self.released.wait()

    def hold(self, after=0):
        self.count, self.allowed = 0, after
        self.released.clear()


@pytest.fixture
def bucket(tmp_path):
    with running(Minio, tmp_path / "minio", tmp_path / "minio.log") as minio, closing(FaultyBucket(minio)) as faulty:
        faulty.fault = faulty.reads = Reads()
        yield faulty
        faulty.reads.released.set()


@pytest.fixture
def proxy(tmp_path):
    """Puts nginx in front of a daemon. Its `call` starts the command line on it."""
    with ExitStack() as stack:

        def start(daemon, timeout="600ms"):
            nginx = stack.enter_context(running(Nginx, tmp_path, daemon.address, timeout))

            def call(*words):
                command = [BINARY, "--server", nginx.address, *map(str, words)]
                process = subprocess.Popen(command, env=environment(None), stdout=subprocess.PIPE, text=True)
                stack.callback(process.kill)
                return process

            nginx.call = call
            return nginx

        yield start


def output(process):
    printed = process.communicate(timeout=300)[0]
    assert process.returncode == 0
    return printed


def with_cold_key(serve, bucket):
    """A daemon that must fetch and hash the key of its circuit `c` before it can use it."""
    daemon = serve(env=bucket.client)
    daemon.run("circuit", "add", "c", SMALL.key)
    daemon.kill()
    shutil.rmtree(daemon.data / "cache")
    return serve(env=bucket.client)


def test_a_key_is_hashed_once_however_often_its_call_is_cut(serve, bucket, proxy):
    nginx = proxy(serve(env=bucket.client))
    # A new key is read a second time for the cache. One that the daemon has is only hashed again.
    for method, reads in [("WriteUpload", 2), ("CreateUpload", 1)]:
        bucket.reads.hold()
        cuts = nginx.cuts(method) + 2
        adding = nginx.call("circuit", "add", "c", SMALL.key, "--json")
        eventually(lambda method=method, cuts=cuts: nginx.cuts(method) >= cuts)
        bucket.reads.released.set()
        assert json.loads(output(adding))["state"] == "ready"
        assert bucket.reads.count == reads


def test_a_recheck_holds_up_no_reader_of_the_file(serve, bucket):
    daemon = serve(env=bucket.client)
    daemon.run("circuit", "add", "c", SMALL.key)
    bucket.reads.hold()
    adding = daemon.start("circuit", "add", "c", SMALL.key)
    eventually(lambda: bucket.reads.count)
    daemon.run("verify", SMALL.key, SMALL.public, SMALL.proof)
    assert adding.poll() is None
    bucket.reads.released.set()
    assert adding.wait() == 0


def test_a_replacement_is_validated_across_its_calls(serve, proxy, slow):
    nginx = proxy(serve(*SLOWLY))
    assert json.loads(output(nginx.call("circuit", "add", "c", slow.key, "--replace", "--json")))["state"] == "ready"


def test_calls_wait_for_the_first_use_of_a_key_and_make_one_job(serve, bucket, proxy):
    daemon = with_cold_key(serve, bucket)
    nginx = proxy(daemon)
    bucket.reads.hold()
    calls = {
        "Verify": nginx.call("verify", "c", SMALL.public, SMALL.proof),
        "SubmitJob": nginx.call("prove", "c", SMALL.witness, "--detach"),
        "ExportVerifyingKey": nginx.call("circuit", "export", "c"),
    }
    eventually(lambda: all(nginx.cuts(method) for method in calls))
    assert bucket.reads.count == 1
    bucket.reads.released.set()
    printed = {method: output(process) for method, process in calls.items()}
    assert [job["id"] for job in json.loads(daemon.run("job", "list", "--json").stdout)] == printed["SubmitJob"].split()


def test_a_large_computation_that_is_cut_goes_on_as_a_job(serve, bucket, proxy, tmp_path):
    daemon = serve(env=bucket.client)
    nginx = proxy(daemon)
    (tmp_path / "terms.hex").write_text(bytes(96 * 33_000).hex())
    bucket.reads.hold(after=1)
    computing = nginx.call("msm", tmp_path / "terms.hex", "--curve", "bn254", "--group", "g1")
    eventually(lambda: json.loads(daemon.run("job", "list", "--json").stdout))
    bucket.reads.released.set()
    assert output(computing).strip() == bytes(64).hex()


@pytest.mark.long
def test_streams_of_progress_are_never_cut(serve, bucket, proxy, outputs, tmp_path):
    run("tenant", "set", "default", "--max-running-jobs", 0, "--data-dir", tmp_path / "data")
    daemon = with_cold_key(serve, bucket)
    pairing = {"curve": "CURVE_BN254", "encoding": "POINT_ENCODING_EIP", "pairs": {"data": bytes(192)}}
    job = jobs_pb2_grpc.JobsStub(daemon.channel).SubmitJob(jobs.SubmitJobRequest(pairing=pairing))
    nginx = proxy(daemon, timeout="16s")
    bucket.reads.hold()
    calls = [nginx.call("prove", "c", SMALL.witness, *outputs), nginx.call("job", "wait", job.id)]
    time.sleep(22)
    assert [process.poll() for process in calls] == [None, None]
    bucket.reads.released.set()
    run("tenant", "set", "default", "--max-running-jobs", "none", "--data-dir", daemon.data)
    for process in calls:
        output(process)
    assert nginx.cuts("StreamProve") == nginx.cuts("WatchJob") == 0
