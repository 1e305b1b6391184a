// Proofs that the daemon stores, and finishes even if it or the client restarts.

import { randomBytes } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { create } from "@bufbuild/protobuf";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { status as Code } from "@grpc/grpc-js";
import { Caller, type CallOptions, type Connection } from "./caller.js";
import { Fault, fromProblem, incompleteReply, isRetryable } from "./errors.js";
import { MAX_INLINE_BYTES } from "./files.js";
import { Circuits } from "./gen/proverd/v1/circuits_pb.js";
import { type Witness as ApiWitness, WitnessSchema } from "./gen/proverd/v1/common_pb.js";
import { type Job as ApiJob, JobState, Jobs } from "./gen/proverd/v1/jobs_pb.js";
import { checkOptions } from "./options.js";
import { type Proof, proofOf } from "./proofs.js";
import { proveRequest } from "./proving.js";
import { uploadWitness } from "./uploads.js";
import { openWitness, type Witness } from "./witness.js";

/** The options of `submit`. */
export interface JobOptions extends CallOptions {
  /** An id of your own, such as an order's number. Submitting the same work with it again returns the first job. */
  requestId?: string;
  /** From -1000 to 1000. A higher one starts first. */
  priority?: number;
  /** The time within which the job must end, or fail. */
  deadlineMs?: number;
}

async function submitWith(
  caller: Caller,
  circuit: string,
  source: ApiWitness["source"],
  options: JobOptions,
): Promise<string> {
  const prove = proveRequest(circuit);
  prove.witness = create(WitnessSchema, { source });
  const job = await caller.call(Jobs.method.submitJob, {
    // The id is made once, since a try that failed may still have made the job.
    requestId: options.requestId || randomBytes(16).toString("hex"),
    priority: options.priority,
    deadline:
      options.deadlineMs === undefined ? undefined : timestampFromMs(Date.now() + Math.ceil(options.deadlineMs)),
    work: { case: "prove", value: prove },
  });
  return job.id;
}

/** Returns the job's id, once the daemon has stored it. */
export async function submit(caller: Caller, circuit: string, witness: Witness, options: JobOptions): Promise<string> {
  checkOptions(options, ["requestId", "priority", "deadlineMs", "signal"]);
  const { source, isInputs } = await openWitness(witness);
  if (source.size <= MAX_INLINE_BYTES) {
    const bytes = await buffer(source.chunks(0));
    const inline: ApiWitness["source"] = isInputs
      ? { case: "inputJson", value: bytes.toString() }
      : { case: "wtns", value: bytes };
    return submitWith(caller, circuit, inline, options);
  }
  const uploadId = await uploadWitness(caller, source);
  try {
    return await submitWith(
      caller,
      circuit,
      { case: isInputs ? "inputJsonUploadId" : "wtnsUploadId", value: uploadId },
      options,
    );
  } finally {
    // A refusal or a repeated request id leaves the upload unused. The daemon keeps one that a job has taken.
    await caller.tidyUp(Circuits.method.deleteUpload, { uploadId });
  }
}

/** Follows a job within one call, and returns it as it was last heard of. */
async function watch(caller: Caller, jobId: string): Promise<ApiJob> {
  let last: ApiJob | undefined;
  try {
    await caller.stream(Jobs.method.watchJob, [{ jobId }], (job) => (last = job));
  } catch (error) {
    // A call that was answered uses up no try, so that a long wait outlasts any number of restarts.
    if (!last || !isRetryable(error)) throw error;
  }
  if (!last) throw incompleteReply("job");
  return last;
}

function resultOf({ state, outcome }: ApiJob): Proof {
  if (outcome.case === "problem") throw fromProblem(outcome.value);
  if (state === JobState.CANCELLED) throw new Fault(Code.CANCELLED, "CANCELLED", "the job was cancelled");
  return proofOf(outcome.case === "prove" ? outcome.value : undefined);
}

/** A proof that the daemon has stored. */
export class Job {
  /** With it, `Client.job` finds the job again. */
  readonly id: string;
  readonly #connection: Connection;

  /** A job comes from `Client.submit` or `Client.job`. */
  constructor(connection: Connection, id: string) {
    this.id = id;
    this.#connection = connection;
  }

  /** Returns the proof, or rejects with the job's failure. If the signal ends the wait, the job goes on. */
  async wait(options: CallOptions = {}): Promise<Proof> {
    const caller = new Caller(this.#connection, options.signal);
    for (;;) {
      const job = await caller.retry(() => watch(caller, this.id));
      if (job.endTime) return resultOf(job);
      await caller.pause();
    }
  }

  /** Ends the job, unless it has ended. */
  async cancel(options: CallOptions = {}): Promise<void> {
    await new Caller(this.#connection, options.signal).call(Jobs.method.cancelJob, { jobId: this.id });
  }
}
