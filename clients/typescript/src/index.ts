// A client for the proverd daemon, which makes and verifies zero-knowledge proofs.

export type { CallOptions } from "./caller.js";
export type { Circuit, KeyOptions } from "./circuits.js";
export { Client, type VerifyOptions } from "./client.js";
export { Fault, ProverdError, Refused } from "./errors.js";
export type { FilePath } from "./files.js";
export { Job, type JobOptions } from "./jobs.js";
export type { BinaryProof, Encoding, Proof, Receipt, SnarkjsProof, Verifiable } from "./proofs.js";
export type { ClientOptions } from "./settings.js";
export type { Bytes, Signal } from "./values.js";
export type { Verdict } from "./verifying.js";
export type { Witness } from "./witness.js";
