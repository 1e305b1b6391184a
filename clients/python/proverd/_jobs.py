"""Proofs that the daemon stores, and finishes even if it or the client restarts."""

import secrets
from datetime import UTC, datetime, timedelta
from typing import TypedDict

from grpc import StatusCode

from ._caller import Caller
from ._errors import Fault, from_problem, incomplete_reply
from ._files import MAX_INLINE_BYTES
from ._keywords import check_keywords
from ._proofs import Proof, proof_of
from ._proving import prove_request
from ._uploads import CIRCUITS, upload_witness
from ._witness import OpenWitness, Witness, open_witness
from .v1 import common_pb2
from .v1 import jobs_pb2 as api
from .v1.circuits_pb2 import DeleteUploadRequest

_JOBS = "/proverd.v1.Jobs"


class JobOptions(TypedDict, total=False):
    """The keywords of `submit`."""

    request_id: str | None
    """An id of your own, such as an order's number. Submitting the same work with it again returns the first job."""
    priority: int
    """From -1000 to 1000. A higher one starts first."""
    deadline: float | None
    """The seconds within which the job must end, or fail."""


def _inline(witness: OpenWitness) -> common_pb2.Witness:
    data = witness.source.read_all()
    return common_pb2.Witness(input_json=data.decode()) if witness.is_inputs else common_pb2.Witness(wtns=data)


def _uploaded(witness: OpenWitness, upload_id: str) -> common_pb2.Witness:
    if witness.is_inputs:
        return common_pb2.Witness(input_json_upload_id=upload_id)
    return common_pb2.Witness(wtns_upload_id=upload_id)


async def _submit(caller: Caller, circuit: str, witness: common_pb2.Witness, options: JobOptions) -> str:
    # The id is made once, since a try that failed may still have made the job.
    request_id = options.get("request_id") or secrets.token_hex(16)
    request = api.SubmitJobRequest(
        request_id=request_id, priority=options.get("priority", 0), prove=prove_request(circuit)
    )
    request.prove.witness.CopyFrom(witness)
    if (seconds := options.get("deadline")) is not None:
        request.deadline.FromDatetime(datetime.now(UTC) + timedelta(seconds=seconds))
    job = await caller.call(f"{_JOBS}/SubmitJob", request, api.Job)
    return job.id


async def submit(caller: Caller, circuit: str, witness: Witness, options: JobOptions) -> str:
    """Returns the job's id, once the daemon has stored it."""
    check_keywords(options, JobOptions)
    opened = await caller.transport.offload(lambda: open_witness(witness))
    if opened.source.size <= MAX_INLINE_BYTES:
        inline = await caller.transport.offload(lambda: _inline(opened))
        return await _submit(caller, circuit, inline, options)

    upload_id = await upload_witness(caller, opened.source)
    try:
        return await _submit(caller, circuit, _uploaded(opened, upload_id), options)
    finally:
        # A refusal or a repeated request id leaves the upload unused. The daemon keeps one that a job has taken.
        await caller.tidy_up(f"{CIRCUITS}/DeleteUpload", DeleteUploadRequest(upload_id=upload_id))


async def _watch(caller: Caller, job_id: str) -> api.Job:
    """Follows a job within one call, and returns it as it was last heard of."""
    job = api.Job()
    try:
        await caller.transport.watch(f"{_JOBS}/WatchJob", api.WatchJobRequest(job_id=job_id), api.Job, job.CopyFrom)
    except Fault as fault:
        # A call that was answered uses up no try, so that a long wait outlasts any number of restarts.
        if not (job.id and fault.retryable):
            raise
    if not job.id:
        raise incomplete_reply("job")
    return job


async def wait(caller: Caller, job_id: str) -> Proof:
    while not (job := await caller.retry(lambda: _watch(caller, job_id))).HasField("end_time"):
        await caller.pause()
    if job.HasField("problem"):
        raise from_problem(job.problem)
    if job.state == api.JOB_STATE_CANCELLED:
        raise Fault(StatusCode.CANCELLED, "CANCELLED", "the job was cancelled")
    return proof_of(job.prove)


async def cancel(caller: Caller, job_id: str) -> None:
    await caller.call(f"{_JOBS}/CancelJob", api.CancelJobRequest(job_id=job_id), api.Job)
