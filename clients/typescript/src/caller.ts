// Repeats calls through faults. Every call that the package makes is safe to repeat.

import { setTimeout } from "node:timers/promises";
import type { DescMessage, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { EmptySchema } from "@bufbuild/protobuf/wkt";
import { status as Code } from "@grpc/grpc-js";
import { Fault, incompleteReply, isRetryable, ProverdError } from "./errors.js";
import type { Settings } from "./settings.js";
import { type Method, type Requests, Transport } from "./transport.js";

const HEALTH_CHECK = {
  parent: { typeName: "grpc.health.v1.Health" },
  name: "Check",
  input: EmptySchema,
  output: EmptySchema,
};

/** What every method takes. */
export interface CallOptions {
  /** Ends the method, which then rejects with the signal's reason. `AbortSignal.timeout` gives it a time limit. */
  signal?: AbortSignal;
}

/** What all methods of one client share. */
export class Connection {
  readonly transport: Transport;
  hasReachedDaemon = false;

  constructor(readonly settings: Settings) {
    this.transport = new Transport(settings);
  }
}

/** The calls of one method of a client. */
export class Caller {
  constructor(
    private readonly connection: Connection,
    readonly signal?: AbortSignal,
  ) {}

  /** Makes a call once, and hands over each reply. */
  stream<Input extends DescMessage, Output extends DescMessage>(
    method: Method<Input, Output>,
    requests: Requests<Input>,
    onReply: (reply: MessageShape<Output>) => void,
  ): Promise<void> {
    return this.connection.transport.exchange(method, requests, onReply, this.signal);
  }

  /** Makes a call once, and returns its last reply. */
  async once<Input extends DescMessage, Output extends DescMessage>(
    method: Method<Input, Output>,
    requests: Requests<Input>,
  ): Promise<MessageShape<Output>> {
    let last: MessageShape<Output> | undefined;
    await this.stream(method, requests, (reply) => (last = reply));
    if (!last) throw incompleteReply("message");
    return last;
  }

  /** Makes a unary call, and repeats it while it fails retryably. */
  call<Input extends DescMessage, Output extends DescMessage>(
    method: Method<Input, Output>,
    request: MessageInitShape<Input>,
  ): Promise<MessageShape<Output>> {
    return this.retry(() => this.once(method, [request]));
  }

  /** Tries once to delete something. The outcome of the work before matters more than a failure here. */
  async tidyUp<Input extends DescMessage>(
    method: Method<Input, DescMessage>,
    request: MessageInitShape<Input>,
  ): Promise<void> {
    await this.once(method, [request]).catch(() => {});
  }

  async retry<Result>(attempt: () => Promise<Result>): Promise<Result> {
    await this.#reachDaemon();
    for (let tries = 1; ; tries++) {
      try {
        return await attempt();
      } catch (error) {
        if (!isRetryable(error) || tries >= this.connection.settings.maxTries) throw error;
      }
      await this.pause();
    }
  }

  pause(): Promise<void> {
    // The jitter keeps clients that were turned away together from coming back together.
    return this.sleep(this.connection.settings.retryDelayMs * (0.5 + Math.random()));
  }

  async sleep(milliseconds: number): Promise<void> {
    await setTimeout(milliseconds, undefined, { signal: this.signal }).catch(() => this.signal?.throwIfAborted());
  }

  /** Fails at once for a daemon that has never answered. A wrong address or certificate does not mend itself. */
  async #reachDaemon(): Promise<void> {
    if (this.connection.hasReachedDaemon) return;
    try {
      await this.once(HEALTH_CHECK, [{}]);
    } catch (error) {
      if (!(error instanceof ProverdError)) throw error;
      if (error.code === Code.UNAVAILABLE) {
        throw new Fault(
          error.code,
          error.reason,
          `no daemon answers at ${this.connection.settings.address}: ${error.message}`,
        );
      }
    }
    this.connection.hasReachedDaemon = true;
  }
}
