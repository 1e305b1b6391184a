// Verifying one proof, or a stream of them.

import { create, toBinary } from "@bufbuild/protobuf";
import type { Caller } from "./caller.js";
import { fromProblem, incompleteReply, type ProverdError, Refused, refusal } from "./errors.js";
import { MAX_INLINE_BYTES } from "./files.js";
import type { Proof } from "./gen/proverd/v1/common_pb.js";
import {
  Verdict as ApiVerdict,
  Verifier,
  type VerifyRequest,
  VerifyRequestSchema,
  type VerifyResponse,
} from "./gen/proverd/v1/verifier_pb.js";
import { type Verifiable, verifiableMessage } from "./proofs.js";
import { groups } from "./read-ahead.js";

/** The answer for one item of a stream. */
export interface Verdict {
  /** False too if the item has an `error`. */
  valid: boolean;
  /** The key under which the verdict holds. */
  keySha256?: string;
  /** Why the item got no verdict, if it got none. */
  error?: ProverdError;
}

/** An item of a stream, from when it is read until it has its verdict. */
interface Waiting {
  /** It is missing if the item cannot be sent. */
  request?: VerifyRequest;
  bytes: number;
  verdict?: Verdict;
}

export type Items = Iterable<Verifiable> | AsyncIterable<Verifiable>;

function sizedRequest(name: string, proof: Proof): { request: VerifyRequest; bytes: number } {
  const request = create(VerifyRequestSchema, { circuit: { reference: { case: "name", value: name } }, proof });
  const bytes = toBinary(VerifyRequestSchema, request).length;
  if (bytes > MAX_INLINE_BYTES) {
    throw refusal("LIMIT_EXCEEDED", `the proof and its public signals take over ${MAX_INLINE_BYTES >> 20} MiB`);
  }
  return { request, bytes };
}

function verdictOf(response: VerifyResponse | undefined): Verdict {
  if (response?.verdict !== ApiVerdict.VALID && response?.verdict !== ApiVerdict.INVALID)
    throw incompleteReply("verdict");
  return { valid: response.verdict === ApiVerdict.VALID, keySha256: response.keySha256 };
}

export async function verify(caller: Caller, circuit: string, proof: Proof): Promise<boolean> {
  const response = await caller.call(Verifier.method.verify, sizedRequest(circuit, proof).request);
  return verdictOf(response).valid;
}

function prepare(circuit: string, item: Verifiable): Waiting {
  try {
    return sizedRequest(circuit, verifiableMessage(item));
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    return { bytes: 0, verdict: { valid: false, error } };
  }
}

async function* prepareEach(circuit: string, items: Items): AsyncIterable<Waiting> {
  for await (const item of items) yield prepare(circuit, item);
}

/** Cuts the items into runs that each fit a message. */
function* splitIntoBatches(items: Waiting[]): Iterable<Waiting[]> {
  let batch: Waiting[] = [];
  let batchBytes = 0;
  for (const item of items) {
    if (batchBytes + item.bytes > MAX_INLINE_BYTES) {
      yield batch;
      batch = [];
      batchBytes = 0;
    }
    batch.push(item);
    batchBytes += item.bytes;
  }
  yield batch;
}

/** Sends the items that lack a verdict. Throws a retryable fault that one of them met, so that they go again. */
async function answerRest(caller: Caller, batch: Waiting[]): Promise<void> {
  const rest = batch.filter((item) => !item.verdict);
  if (rest.length === 0) return;
  const requests = rest.flatMap((item) => item.request ?? []);
  const { results } = await caller.once(Verifier.method.batchVerify, [{ requests }]);
  if (results.length !== rest.length) throw incompleteReply("answer for each proof");
  let passingFault: ProverdError | undefined;
  for (const [place, { outcome }] of results.entries()) {
    if (outcome.case !== "problem") rest[place].verdict = verdictOf(outcome.value);
    else if (outcome.value.retryable) passingFault = fromProblem(outcome.value);
    else rest[place].verdict = { valid: false, error: fromProblem(outcome.value) };
  }
  if (passingFault) throw passingFault;
}

export async function* verifyStream(caller: Caller, circuit: string, items: Items): AsyncGenerator<Verdict> {
  for await (const group of groups(prepareEach(circuit, items), caller.signal)) {
    for (const batch of splitIntoBatches(group)) {
      await caller.retry(() => answerRest(caller, batch));
      yield* batch.flatMap((item) => item.verdict ?? []);
    }
  }
}
