// Refusals and faults, whether a call failed or a reply holds a problem.

import { type DescMessage, fromBinary, type MessageShape } from "@bufbuild/protobuf";
import { anyUnpack } from "@bufbuild/protobuf/wkt";
import { status as Code, type StatusObject } from "@grpc/grpc-js";
import { BadRequestSchema, ErrorInfoSchema, type Status, StatusSchema } from "./gen/google/rpc/error_details_pb.js";
import type { Problem } from "./gen/proverd/v1/errors_pb.js";

const REFUSALS = [
  Code.INVALID_ARGUMENT,
  Code.NOT_FOUND,
  Code.ALREADY_EXISTS,
  Code.FAILED_PRECONDITION,
  Code.OUT_OF_RANGE,
  Code.UNIMPLEMENTED,
  Code.UNAUTHENTICATED,
  Code.PERMISSION_DENIED,
];
/** gRPC has these codes too for a call that a proxy or the network broke. */
const BROKEN_CALLS = [Code.CANCELLED, Code.INTERNAL, Code.UNKNOWN];

/** The failure of a call, of a job, or of one proof in a stream. */
export class ProverdError extends Error {
  constructor(
    /** The gRPC status code. */
    readonly code: Code,
    /** The stable name of the cause, such as "NOT_ON_CURVE". If the daemon gave none, it is the code's name. */
    readonly reason: string,
    message: string,
    /** The request field or the file at fault. It is empty if there is none. */
    readonly field = "",
  ) {
    super(message);
  }

  /** Whether the same request may succeed later. */
  get retryable(): boolean {
    return this.code === Code.UNAVAILABLE || this.code === Code.RESOURCE_EXHAUSTED;
  }
}

/** The request is at fault, so it must be changed. */
export class Refused extends ProverdError {
  override name = "Refused";
}

/** The daemon gave no answer. That says nothing about a proof. */
export class Fault extends ProverdError {
  override name = "Fault";
}

/** A refusal that the client makes itself, before anything is sent. */
export function refusal(reason: string, message: string): Refused {
  return new Refused(Code.INVALID_ARGUMENT, reason, message);
}

/** The fault of a reply that lacks what the API promises. */
export function incompleteReply(lacking: string): Fault {
  return new Fault(Code.UNAVAILABLE, "UNAVAILABLE", `the daemon's reply has no ${lacking}`);
}

export function closed(): Fault {
  return new Fault(Code.CANCELLED, "CANCELLED", "the client was closed");
}

export function isRetryable(error: unknown): boolean {
  return error instanceof ProverdError && error.retryable;
}

function classified(code: Code, reason: string | undefined, message: string, field?: string): ProverdError {
  const Kind = REFUSALS.includes(code) ? Refused : Fault;
  return new Kind(code, reason || Code[code], message, field);
}

export function fromProblem(problem: Problem): ProverdError {
  return classified(problem.code, problem.reason, problem.message, problem.field);
}

function detailOf<Schema extends DescMessage>(status: Status, schema: Schema): MessageShape<Schema> | undefined {
  return status.details.map((detail) => anyUnpack(detail, schema)).find(Boolean);
}

export function fromStatus({ code, details, metadata }: StatusObject): ProverdError {
  const [encoded] = metadata.get("grpc-status-details-bin");
  const status = fromBinary(StatusSchema, encoded instanceof Uint8Array ? encoded : new Uint8Array());
  const reason = detailOf(status, ErrorInfoSchema)?.reason;
  const field = detailOf(status, BadRequestSchema)?.fieldViolations[0]?.field;
  // The daemon gives a reason with each of its own failures.
  const isBroken = !reason && BROKEN_CALLS.includes(code);
  // In `details`, gRPC leaves some characters escaped, such as "?".
  return classified(isBroken ? Code.UNAVAILABLE : code, reason, status.message || details, field);
}
