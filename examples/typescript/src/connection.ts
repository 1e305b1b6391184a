// The connection to the daemon, from the variables that its command line reads.

import { readFileSync } from "node:fs";
import { Code, createClient, type Interceptor } from "@connectrpc/connect";
import { createGrpcTransport } from "@connectrpc/connect-node";
import { Failure } from "./failure.js";
import { Circuits } from "./gen/proverd/v1/circuits_pb.js";
import { Jobs } from "./gen/proverd/v1/jobs_pb.js";
import { Prover } from "./gen/proverd/v1/prover_pb.js";
import { Verifier } from "./gen/proverd/v1/verifier_pb.js";

export type Daemon = ReturnType<typeof connect>;

function bearer(token: string): Interceptor {
  return (next) => (request) => {
    request.header.set("authorization", `Bearer ${token}`);
    return next(request);
  };
}

function checkPlaintext({ protocol, hostname }: URL): void {
  const isLoopback = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
  if (protocol === "http:" && !isLoopback && !["1", "true"].includes(process.env.PROVERD_ALLOW_PLAINTEXT ?? "")) {
    const message = "PROVERD_TOKEN would cross the network in the clear; use https, or set PROVERD_ALLOW_PLAINTEXT=1";
    throw new Failure(Code.InvalidArgument, "BAD_REQUEST", message);
  }
}

export function connect() {
  const { PROVERD_SERVER, PROVERD_SERVER_CA: authorities, PROVERD_TOKEN: token } = process.env;
  const server = PROVERD_SERVER || "127.0.0.1:50051";
  const baseUrl = server.includes("://") ? server : `${authorities ? "https" : "http"}://${server}`;
  if (!/^https?:/.test(baseUrl) || !URL.canParse(baseUrl)) {
    throw new Failure(Code.InvalidArgument, "BAD_REQUEST", "PROVERD_SERVER must be [http[s]://]HOST:PORT");
  }
  if (token) checkPlaintext(new URL(baseUrl));
  const transport = createGrpcTransport({
    baseUrl,
    nodeOptions: authorities ? { ca: readFileSync(authorities) } : {},
    interceptors: token ? [bearer(token.trim())] : [],
    // Notices a daemon that vanished without closing the connection.
    pingIntervalMs: 30_000,
  });
  return {
    circuits: createClient(Circuits, transport),
    jobs: createClient(Jobs, transport),
    prover: createClient(Prover, transport),
    verifier: createClient(Verifier, transport),
  };
}
