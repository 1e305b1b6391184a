// Proving within one call. The witness never reaches the daemon's disk, and a disconnect cancels the work.

import { create, type MessageInitShape } from "@bufbuild/protobuf";
import type { Caller } from "./caller.js";
import { incompleteReply } from "./errors.js";
import { ProofEncoding } from "./gen/proverd/v1/common_pb.js";
import {
  type ProveRequest,
  ProveRequestSchema,
  Prover,
  type StreamProveRequestSchema,
} from "./gen/proverd/v1/prover_pb.js";
import { type Proof, proofOf } from "./proofs.js";
import { type OpenWitness, openWitness, type Witness } from "./witness.js";

/** Returns a request that still lacks its witness. */
export function proveRequest(name: string): ProveRequest {
  const circuit = { reference: { case: "name", value: name } } as const;
  return create(ProveRequestSchema, { circuit, encoding: ProofEncoding.SNARKJS });
}

async function* messages(
  circuit: string,
  witness: OpenWitness,
): AsyncIterable<MessageInitShape<typeof StreamProveRequestSchema>> {
  yield { part: { case: "request", value: proveRequest(circuit) } };
  for await (const chunk of witness.source.chunks(0)) {
    yield { part: { case: witness.isInputs ? "inputJsonChunk" : "wtnsChunk", value: chunk } };
  }
}

export async function prove(caller: Caller, circuit: string, witness: Witness): Promise<Proof> {
  const opened = await openWitness(witness);
  // Unlike `Prove`, `StreamProve` takes any size, and is never silent for long enough that a proxy cuts it.
  return caller.retry(async () => {
    const { event } = await caller.once(Prover.method.streamProve, messages(circuit, opened));
    if (event.case !== "result") throw incompleteReply("proof");
    return proofOf(event.value);
  });
}
