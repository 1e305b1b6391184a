// Proves within one call. The witness never reaches the daemon's disk, and a disconnect cancels the work.

import { readFile, writeFile } from "node:fs/promises";
import { create, type MessageInitShape } from "@bufbuild/protobuf";
import type { Daemon } from "./connection.js";
import { Phase, ProofEncoding } from "./gen/proverd/v1/common_pb.js";
import {
  type ProveRequest,
  ProveRequestSchema,
  type ProveResponse,
  type StreamProveRequestSchema,
} from "./gen/proverd/v1/prover_pb.js";
import { retry } from "./retry.js";
import { CHUNK_BYTES } from "./upload.js";

export function proveRequest(name: string): ProveRequest {
  const circuit = { reference: { case: "name", value: name } } as const;
  return create(ProveRequestSchema, { circuit, encoding: ProofEncoding.SNARKJS });
}

export function showPhase(phase: Phase): void {
  // A newer daemon may have phases that this client has no name for.
  console.error(`phase: ${Phase[phase]?.toLowerCase() ?? phase}`);
}

async function* parts(name: string, witness: Buffer): AsyncIterable<MessageInitShape<typeof StreamProveRequestSchema>> {
  yield { part: { case: "request", value: proveRequest(name) } };
  for (let start = 0; start < witness.length; start += CHUNK_BYTES) {
    yield { part: { case: "wtnsChunk", value: witness.subarray(start, start + CHUNK_BYTES) } };
  }
}

export async function prove(daemon: Daemon, name: string, path: string): Promise<ProveResponse> {
  const witness = await readFile(path);
  return retry(async () => {
    let result: ProveResponse | undefined;
    // Read to its end, since Connect leaves an abandoned stream open.
    for await (const { event } of daemon.prover.streamProve(parts(name, witness))) {
      if (event.case === "phase") showPhase(event.value);
      if (event.case === "result") result = event.value;
    }
    if (!result) throw new Error("the stream ended without a proof");
    return result;
  });
}

export async function save(response: ProveResponse, proof: string, signals: string): Promise<void> {
  const encoding = response.proof?.encoding;
  if (encoding?.case !== "snarkjs") throw new Error("the proof is not in snarkjs's encoding");
  await writeFile(proof, encoding.value.proofJson);
  await writeFile(signals, encoding.value.publicJson);
}
