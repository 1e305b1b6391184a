"""Sends only those bytes of a file that the daemon lacks."""

import hashlib
import sys
from collections.abc import Iterator
from pathlib import Path

from connection import Daemon
from proverd.v1 import circuits_pb2
from retry import retry

CHUNK_BYTES = 1 << 20


def chunks(path: Path, upload: circuits_pb2.Upload) -> Iterator[circuits_pb2.WriteUploadRequest]:
    yield circuits_pb2.WriteUploadRequest(upload_id=upload.id, offset=upload.committed_bytes)
    with path.open("rb") as file:
        file.seek(upload.committed_bytes)
        while data := file.read(CHUNK_BYTES):
            yield circuits_pb2.WriteUploadRequest(data=data)


def upload(daemon: Daemon, path: Path, kind: "circuits_pb2.UploadKind.ValueType") -> circuits_pb2.Upload:
    with path.open("rb") as file:
        # A witness goes without its digest, which would confirm a guess at the secret.
        digest = hashlib.file_digest(file, "sha256").hexdigest() if kind == circuits_pb2.UPLOAD_KIND_ARTIFACT else ""
    request = circuits_pb2.CreateUploadRequest(kind=kind, size_bytes=path.stat().st_size, sha256=digest)
    begun = retry(lambda: daemon.circuits.CreateUpload(request, metadata=daemon.auth))

    def send_the_rest() -> circuits_pb2.Upload:
        stored = daemon.circuits.GetUpload(circuits_pb2.GetUploadRequest(upload_id=begun.id), metadata=daemon.auth)
        if stored.complete:
            return stored
        print(f"sending {path} from byte {stored.committed_bytes}", file=sys.stderr)
        return daemon.circuits.WriteUpload(chunks(path, stored), metadata=daemon.auth)

    return retry(send_the_rest)
