// Tells a refusal from a fault, whether a call failed or a reply holds a Problem.

import { durationMs } from "@bufbuild/protobuf/wkt";
import { Code, ConnectError } from "@connectrpc/connect";
import { ErrorInfoSchema, RetryInfoSchema } from "./gen/google/rpc/error_details_pb.js";
import type { Problem } from "./gen/proverd/v1/errors_pb.js";

/** From best to worst. */
export enum Exit {
  Done = 0,
  Invalid = 1,
  Refused = 2,
  Fault = 3,
}

const RETRYABLE = [Code.Unavailable, Code.ResourceExhausted];
const REFUSALS = [
  Code.InvalidArgument,
  Code.NotFound,
  Code.AlreadyExists,
  Code.FailedPrecondition,
  Code.OutOfRange,
  Code.Unimplemented,
  Code.Unauthenticated,
  Code.PermissionDenied,
];
/** Where other gRPC libraries say Unavailable, Connect has several codes for a broken connection. */
const BROKEN = [Code.Unavailable, Code.Aborted, Code.Canceled, Code.Internal, Code.Unknown];

export class Failure extends Error {
  constructor(
    readonly code: Code,
    /** Stable, unlike the message. */
    readonly reason: string,
    message: string,
    readonly retryAfterMs = 0,
  ) {
    super(message);
  }

  static of(error: unknown): Failure {
    if (error instanceof Failure) return error;
    if (error instanceof ConnectError) {
      const info = error.findDetails(ErrorInfoSchema).at(0);
      const delay = error.findDetails(RetryInfoSchema).at(0)?.retryDelay;
      // The daemon's own errors have an ErrorInfo.
      if (!info && BROKEN.includes(error.code)) return new Failure(Code.Unavailable, "UNAVAILABLE", error.rawMessage);
      return new Failure(error.code, info?.reason ?? Code[error.code], error.rawMessage, delay && durationMs(delay));
    }
    if (error instanceof Error && "syscall" in error && "code" in error && error.code !== "ENOSPC") {
      return new Failure(Code.InvalidArgument, "BAD_REQUEST", error.message);
    }
    return new Failure(Code.Internal, "INTERNAL", String(error));
  }

  static ofProblem(problem: Problem | undefined): Failure {
    return problem ? new Failure(problem.code, problem.reason, problem.message) : Failure.of("the reply has no outcome");
  }

  get retryable(): boolean {
    return RETRYABLE.includes(this.code);
  }

  get exit(): Exit {
    return REFUSALS.includes(this.code) ? Exit.Refused : Exit.Fault;
  }

  override toString(): string {
    return `${this.reason}: ${this.message}`;
  }
}
