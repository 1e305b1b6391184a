"""Object stores that lack a part of S3, or that fail at deletes."""

import hashlib
import json
import os
import shutil
import sqlite3
import threading
from contextlib import closing

import pytest
from bucket import FaultyBucket
from harness import SMALL, SMALL_BLS, eventually, run
from proverd.v1 import circuits_pb2 as circuits
from proverd.v1 import circuits_pb2_grpc
from services import Minio, running

pytestmark = pytest.mark.slow

if not shutil.which("minio"):
    pytest.skip("minio is not installed", allow_module_level=True)


@pytest.fixture
def bucket(tmp_path):
    with running(Minio, tmp_path / "minio", tmp_path / "minio.log") as minio, closing(FaultyBucket(minio)) as faulty:
        faulty.objects = lambda: sorted(folder for folder, _, files in os.walk(minio.bucket) if "xl.meta" in files)
        yield faulty


@pytest.mark.parametrize("conditional_put", ["rejected", "ignored"])
def test_a_store_needs_neither_conditional_put_nor_bulk_delete(serve, bucket, outputs, conditional_put):
    bucket.conditional_put = conditional_put
    bucket.fault = lambda method, path: 501 if method == "POST" else None
    daemon = serve(env=bucket.client)
    assert bucket.objects() == []

    # A writer that began before the key was complete must not change it.
    stub, key, may_go_on = circuits_pb2_grpc.CircuitsStub(daemon.channel), SMALL.key.read_bytes(), threading.Event()
    described = {"kind": "UPLOAD_KIND_ARTIFACT", "size_bytes": len(key), "sha256": hashlib.sha256(key).hexdigest()}
    upload = stub.CreateUpload(circuits.CreateUploadRequest(**described))

    def wrong_bytes():
        yield circuits.WriteUploadRequest(upload_id=upload.id)
        may_go_on.wait()
        yield circuits.WriteUploadRequest(data=bytes(len(key)))

    late = stub.WriteUpload.future(wrong_bytes())
    daemon.run("circuit", "add", "c", SMALL.key)
    bucket.conditions = 0
    may_go_on.set()
    late.result()
    assert stub.CreateUpload(circuits.CreateUploadRequest(recheck=True, **described)).complete

    daemon.run("job", "wait", daemon.submit("c", SMALL), *outputs)
    eventually(lambda: len(bucket.objects()) == 1)
    assert bucket.conditions == 0


@pytest.mark.parametrize(("denied", "action"), [("PUT", "write"), ("DELETE", "delete")])
def test_a_store_that_denies_a_permission_is_refused_at_start(bucket, tmp_path, denied, action):
    bucket.fault = lambda method, path: 403 if method == denied else None
    ports = ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
    said = run("serve", *ports, "--data-dir", tmp_path / "data", env=bucket.client, status=2).stderr
    assert f"does not let proverd {action}" in said


def test_a_file_that_cannot_be_deleted_keeps_neither_jobs_nor_other_files(serve, bucket, outputs):
    daemon = serve(env=bucket.client)
    daemon.run("circuit", "add", "stuck", SMALL.key)
    [stuck] = bucket.objects()
    daemon.run("job", "wait", daemon.submit("stuck", SMALL), *outputs)
    daemon.run("circuit", "add", "other", SMALL_BLS.key)
    for name in ("stuck", "other"):
        daemon.run("circuit", "remove", name)
    daemon.kill()
    with closing(sqlite3.connect(daemon.data / "proverd.db")) as database:
        database.executescript("UPDATE uploads SET used_at = 1; UPDATE jobs SET ended_at = 1")

    bucket.fault = lambda method, path: 403 if method == "DELETE" and stuck.split("/")[-2] in path else None
    daemon = serve(env=bucket.client)
    eventually(lambda: daemon.events("some unused files could not be removed"))
    eventually(lambda: json.loads(daemon.run("job", "list", "--json").stdout) == [])
    assert bucket.objects() == [stuck]
