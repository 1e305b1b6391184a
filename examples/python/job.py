"""Proves as a durable job, which outlives both this process and the daemon's."""

import sys
from pathlib import Path

import grpc
from connection import Daemon
from failure import Failure
from prove import prove_request, show_phase
from proverd.v1 import circuits_pb2, jobs_pb2, prover_pb2
from retry import Backoff, retry
from upload import upload


def wait(daemon: Daemon, job_id: str) -> jobs_pb2.Job:
    """A watch begins with the job as it is, so a new one misses nothing."""
    backoff = Backoff()
    while True:
        try:
            for job in daemon.jobs.WatchJob(jobs_pb2.WatchJobRequest(job_id=job_id), metadata=daemon.auth):
                if job.HasField("end_time"):
                    return job
                if job.phase:
                    show_phase(job.phase)
                backoff = Backoff()  # the daemon answers, so the next outage gets the whole allowance
            failure = Failure(grpc.StatusCode.UNAVAILABLE, "UNAVAILABLE", "the watch ended before the job")
        except grpc.RpcError as error:
            failure = Failure.of(error)
        backoff.wait(failure)


def prove_durably(daemon: Daemon, name: str, witness: Path, request_id: str) -> prover_pb2.ProveResponse:
    print(f"request id: {request_id}", file=sys.stderr)
    request = jobs_pb2.SubmitJobRequest(request_id=request_id, prove=prove_request(name))
    request.prove.witness.wtns_upload_id = upload(daemon, witness, circuits_pb2.UPLOAD_KIND_WITNESS).id
    # If only the reply was lost, the request id makes the repeat return the first job.
    job = retry(lambda: daemon.jobs.SubmitJob(request, metadata=daemon.auth))
    print(job.id, flush=True)

    job = wait(daemon, job.id)
    if job.HasField("prove"):
        return job.prove
    if job.HasField("problem"):
        # Final: the daemon has made its own attempts, and the request id would return this job again.
        raise Failure.of(job.problem)
    raise Failure(grpc.StatusCode.FAILED_PRECONDITION, "CANCELLED", "the job was cancelled")
