// Proofs and receipts, as JavaScript's values and as the API's messages.

import { create } from "@bufbuild/protobuf";
import { refusal } from "./errors.js";
import { type Proof as ApiProof, ProofSchema } from "./gen/proverd/v1/common_pb.js";
import type { ProveResponse } from "./gen/proverd/v1/prover_pb.js";
import { type Bytes, type Signal, toBytes, toJson } from "./values.js";

const ENCODINGS = ["gnark", "arkworks", "bellman", "evm"] as const;

/** The toolchain that wrote a proof and its public signals as bytes. "evm" is the words for a Solidity verifier. */
export type Encoding = (typeof ENCODINGS)[number];

/** A proof that the daemon has made and verified. */
export interface Proof {
  /** What snarkjs writes to `proof.json`. */
  proof: Record<string, unknown>;
  /** In decimal, as in `public.json`. */
  publicSignals: string[];
  /** The key that made it. */
  keySha256: string;
}

/** A proof as snarkjs returns it, or as a line of `proverd verify-batch` has it. */
export type SnarkjsProof =
  { proof: object; publicSignals: readonly Signal[] } | { proof: object; public: readonly Signal[] };

/** A proof and its public signals, as the bytes of another toolchain. */
export interface BinaryProof {
  encoding: Encoding;
  proof: Bytes;
  publicSignals: Bytes;
}

/** A receipt of SP1, or one of RISC Zero. */
export type Receipt =
  { vkey: Bytes; publicValues: Bytes; proof: Bytes } | { image_id: Bytes; journal: Bytes; seal: Bytes };

/** An item of a stream. */
export type Verifiable = SnarkjsProof | BinaryProof | Receipt;

/** A receipt's names for its fields, and the field of the API's `Proof` that takes it. */
const ZKVMS = [
  { name: "sp1", program: "vkey", output: "publicValues", proof: "proof" },
  { name: "risc0", program: "image_id", output: "journal", proof: "seal" },
] as const;

export function proofOf(response: ProveResponse | undefined): Proof {
  const encoding = response?.proof?.encoding;
  if (!response || encoding?.case !== "snarkjs")
    throw refusal("WRONG_STATE", "the job did not make a proof in snarkjs's encoding");
  const { proofJson, publicJson } = encoding.value;
  return { proof: JSON.parse(proofJson), publicSignals: JSON.parse(publicJson), keySha256: response.keySha256 };
}

export function proofMessage(proof: unknown, signals: unknown, encoding: unknown): ApiProof {
  if (encoding === undefined) {
    const value = { proofJson: toJson(proof, "the proof"), publicJson: toJson(signals, "the signals") };
    return create(ProofSchema, { encoding: { case: "snarkjs", value } });
  }
  const name = ENCODINGS.find((each) => each === encoding);
  if (!name) throw refusal("BAD_REQUEST", `there is no encoding "${encoding}"`);
  const value = { proof: toBytes(proof, "the proof"), publicSignals: toBytes(signals, "the signals") };
  return create(ProofSchema, { encoding: { case: name, value } });
}

/** Items often come from parsed JSON, so their types are not trusted. */
function fieldsOf(item: unknown): Record<string, unknown> {
  if (typeof item !== "object" || item === null)
    throw refusal("MALFORMED", "the item is neither a proof nor a receipt");
  return item as Record<string, unknown>;
}

export function receiptMessage(receipt: Receipt): ApiProof {
  const fields = fieldsOf(receipt);
  const [zkvm, ...others] = ZKVMS.filter(({ program }) => program in fields);
  if (!zkvm || others.length > 0) {
    throw refusal("MALFORMED", "a receipt has either vkey, publicValues and proof, or image_id, journal and seal");
  }
  const bytesOf = (name: string) => toBytes(fields[name], name);
  const output = { case: "publicValues", value: bytesOf(zkvm.output) } as const;
  const value = { program: bytesOf(zkvm.program), output, proof: bytesOf(zkvm.proof) };
  return create(ProofSchema, { encoding: { case: zkvm.name, value } });
}

export function verifiableMessage(item: Verifiable): ApiProof {
  const fields = fieldsOf(item);
  const signals = ["public", "publicSignals"].filter((name) => name in fields);
  const isReceipt = ZKVMS.some(({ program }) => program in fields);
  // With two statements, the caller could act on the one that was not verified.
  if (signals.length + Number(isReceipt) !== 1) {
    throw refusal("MALFORMED", "an item is either a receipt, or a proof with one list of public signals");
  }
  return isReceipt ? receiptMessage(item as Receipt) : proofMessage(fields.proof, fields[signals[0]], fields.encoding);
}
