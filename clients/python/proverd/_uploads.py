"""Resumable uploads, which send only what the daemon lacks."""

import hashlib
from itertools import chain

from ._caller import Caller
from ._errors import incomplete_reply
from ._files import Source
from .v1 import circuits_pb2 as api

CIRCUITS = "/proverd.v1.Circuits"


def _sha256(source: Source) -> str:
    digest = hashlib.sha256()
    for chunk in source.chunks():
        digest.update(chunk)
    return digest.hexdigest()


async def upload_artifact(caller: Caller, source: Source) -> str:
    """Uploads a file that is no secret, and returns the SHA-256 by which requests name it."""
    sha256 = await caller.transport.offload(lambda: _sha256(source))
    request = api.CreateUploadRequest(kind=api.UPLOAD_KIND_ARTIFACT, size_bytes=source.size, sha256=sha256)
    await _upload(caller, request, source)
    return sha256


async def upload_witness(caller: Caller, source: Source) -> str:
    """Uploads the secret of one job, and returns the upload's id. A digest would confirm a guess, so it has none."""
    request = api.CreateUploadRequest(kind=api.UPLOAD_KIND_WITNESS, size_bytes=source.size)
    return await _upload(caller, request, source)


async def _upload(caller: Caller, request: api.CreateUploadRequest, source: Source) -> str:
    upload = await caller.call(f"{CIRCUITS}/CreateUpload", request, api.Upload)
    if not upload.complete:
        await caller.retry(lambda: _write_rest(caller, upload.id, source))
    return upload.id


async def _write_rest(caller: Caller, upload_id: str, source: Source) -> None:
    """Sends what the daemon lacks. If that is nothing, the call only waits for the daemon to hash the file."""
    upload = await caller.transport.unary(
        f"{CIRCUITS}/GetUpload", api.GetUploadRequest(upload_id=upload_id), api.Upload
    )
    if upload.complete:
        return
    first = api.WriteUploadRequest(upload_id=upload_id, offset=upload.committed_bytes)
    with source.sending(upload.committed_bytes) as chunks:
        requests = chain([first], (api.WriteUploadRequest(data=chunk) for chunk in chunks))
        await caller.transport.stream(f"{CIRCUITS}/WriteUpload", requests, api.Upload, upload.CopyFrom)
    if not upload.complete:
        raise incomplete_reply("complete upload")
