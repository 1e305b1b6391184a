// Proves as a durable job, which outlives both this process and the daemon's.

import { create } from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";
import type { Daemon } from "./connection.js";
import { Failure } from "./failure.js";
import { UploadKind } from "./gen/proverd/v1/circuits_pb.js";
import { WitnessSchema } from "./gen/proverd/v1/common_pb.js";
import type { Job } from "./gen/proverd/v1/jobs_pb.js";
import type { ProveResponse } from "./gen/proverd/v1/prover_pb.js";
import { proveRequest, showPhase } from "./prove.js";
import { Backoff, retry } from "./retry.js";
import { upload } from "./upload.js";

/** A watch begins with the job as it is, so a new one misses nothing. */
async function wait(daemon: Daemon, jobId: string): Promise<Job> {
  let backoff = new Backoff();
  for (;;) {
    try {
      let job: Job | undefined;
      for await (job of daemon.jobs.watchJob({ jobId })) {
        if (job.phase) showPhase(job.phase);
        backoff = new Backoff(); // the daemon answers, so the next outage gets the whole allowance
      }
      if (job?.endTime) return job;
      throw new Failure(Code.Unavailable, "UNAVAILABLE", "the watch ended before the job");
    } catch (error) {
      await backoff.wait(Failure.of(error));
    }
  }
}

export async function proveDurably(
  daemon: Daemon,
  name: string,
  witness: string,
  requestId: string,
): Promise<ProveResponse> {
  console.error(`request id: ${requestId}`);
  const request = proveRequest(name);
  const stored = await upload(daemon, witness, UploadKind.WITNESS);
  request.witness = create(WitnessSchema, { source: { case: "wtnsUploadId", value: stored.id } });
  // If only the reply was lost, the request id makes the repeat return the first job.
  const { id } = await retry(() => daemon.jobs.submitJob({ requestId, work: { case: "prove", value: request } }));
  console.log(id);

  const { outcome } = await wait(daemon, id);
  if (outcome.case === "prove") return outcome.value;
  // Final: the daemon has made its own attempts, and the request id would return this job again.
  if (outcome.case === "problem") throw Failure.ofProblem(outcome.value);
  throw new Failure(Code.FailedPrecondition, "CANCELLED", "the job was cancelled");
}
