// The connection to a daemon, on which a call is made once.

import { once } from "node:events";
import {
  create,
  type DescMessage,
  fromBinary,
  type MessageInitShape,
  type MessageShape,
  toBinary,
} from "@bufbuild/protobuf";
import { type ClientDuplexStream, Client as GrpcClient, Metadata, type StatusObject } from "@grpc/grpc-js";
import { closed, fromStatus, refusal } from "./errors.js";
import type { Settings } from "./settings.js";

const CHANNEL_OPTIONS = {
  // Notices a daemon that vanished without closing the connection.
  "grpc.keepalive_time_ms": 30_000,
  // By default gRPC waits up to two minutes to reconnect, and every try fails meanwhile.
  "grpc.max_reconnect_backoff_ms": 1000,
  // With `https_proxy` set, a token for loopback would go to that proxy in the clear.
  "grpc.enable_http_proxy": 0,
};

/** What a call needs of a generated method, such as `Jobs.method.getJob`. */
export interface Method<Input extends DescMessage, Output extends DescMessage> {
  parent: { typeName: string };
  name: string;
  input: Input;
  output: Output;
}

export type Requests<Input extends DescMessage> =
  Iterable<MessageInitShape<Input>> | AsyncIterable<MessageInitShape<Input>>;

/** gRPC would report a failure here as INTERNAL, which looks like a broken call. */
function encode<Input extends DescMessage>(schema: Input, request: MessageInitShape<Input>): Buffer {
  try {
    return Buffer.from(toBinary(schema, create(schema, request)));
  } catch (error) {
    throw refusal("BAD_REQUEST", error instanceof Error ? error.message : String(error));
  }
}

/** Writes the requests as fast as the daemon reads them, until the call ends. */
async function send<Input extends DescMessage>(
  call: ClientDuplexStream<Buffer, unknown>,
  schema: Input,
  requests: Requests<Input>,
  ended: AbortSignal,
): Promise<void> {
  for await (const request of requests) {
    if (ended.aborted) return;
    // The reader reports why a call ended.
    if (!call.write(encode(schema, request))) await once(call, "drain", { signal: ended }).catch(() => {});
  }
  call.end();
}

export class Transport {
  readonly #grpc: GrpcClient;
  readonly #metadata = new Metadata();
  /** What ends each call that is under way. gRPC itself lets them run on when it is closed. */
  readonly #enders = new Set<(error: Error) => void>();
  #isClosed = false;

  constructor(settings: Settings) {
    // Without `dns`, gRPC would take a host such as `unix` for a scheme.
    this.#grpc = new GrpcClient(`dns:${settings.address}`, settings.security, CHANNEL_OPTIONS);
    if (settings.token) this.#metadata.set("authorization", `Bearer ${settings.token}`);
  }

  /** Sends the requests, and reads the replies until the call ends. On the wire, every kind of call is that. */
  exchange<Input extends DescMessage, Output extends DescMessage>(
    method: Method<Input, Output>,
    requests: Requests<Input>,
    onReply: (reply: MessageShape<Output>) => void,
    signal?: AbortSignal,
  ): Promise<void> {
    signal?.throwIfAborted();
    if (this.#isClosed) throw closed();
    const call = this.#grpc.makeBidiStreamRequest(
      `/${method.parent.typeName}/${method.name}`,
      (bytes: Buffer) => bytes,
      (bytes) => fromBinary(method.output, bytes),
      this.#metadata,
    );
    const ended = new AbortController();
    let fail: (error: unknown) => void;
    const onAbort = () => fail(signal?.reason);
    const outcome = new Promise<void>((resolve, reject) => {
      fail = reject;
      this.#enders.add(fail);
      call.on("data", onReply);
      call.on("error", (status: StatusObject) => reject(fromStatus(status)));
      // A failure comes before the end of the replies.
      call.on("end", resolve);
      send(call, method.input, requests, ended.signal).catch(reject);
    });
    signal?.addEventListener("abort", onAbort);
    return outcome.finally(() => {
      signal?.removeEventListener("abort", onAbort);
      this.#enders.delete(fail);
      ended.abort();
      call.cancel();
    });
  }

  close(): void {
    this.#isClosed = true;
    for (const end of this.#enders) end(closed());
    this.#grpc.close();
  }
}
