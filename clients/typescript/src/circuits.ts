// Registering a circuit.

import { create, type DescEnum } from "@bufbuild/protobuf";
import type { Caller, CallOptions } from "./caller.js";
import { fromProblem, Refused, refusal } from "./errors.js";
import { type FilePath, fileSource } from "./files.js";
import { type Circuit as ApiCircuit, CircuitState, Circuits } from "./gen/proverd/v1/circuits_pb.js";
import {
  type CircuitFiles,
  CircuitFilesSchema,
  CommitmentHashSchema,
  CurveSchema,
  KeyFormatSchema,
  ProofSystemSchema,
  TranscriptHashSchema,
} from "./gen/proverd/v1/common_pb.js";
import { checkOptions } from "./options.js";
import { uploadArtifact } from "./uploads.js";
import { type Bytes, toBytes } from "./values.js";

/** The waits for a validation. Each is half as long again as the one before. */
const FIRST_POLL_MS = 4;
const LONGEST_POLL_MS = 250;

/** The options of `addCircuit`. Each means what the flag of that name means to `proverd circuit add`. */
export interface KeyOptions extends CallOptions {
  wasm?: FilePath;
  r1cs?: FilePath;
  format?: "snarkjs" | "gnark" | "arkworks" | "bellman" | "sp1" | "risc0" | "eip4844-setup";
  system?: "groth16" | "plonk" | "fflonk";
  curve?: "bn254" | "bls12-381" | "bls12-377";
  hash?: "rfc9380" | "keccak256" | "sha256";
  transcript?: "sha256" | "keccak256";
  program?: Bytes;
  vkRoot?: Bytes;
  controlRoot?: Bytes;
  controlId?: Bytes;
  allowForgeableKey?: boolean;
  replace?: boolean;
  dropWasm?: boolean;
  dropR1cs?: boolean;
}

const OPTIONS = [
  "wasm",
  "r1cs",
  "format",
  "system",
  "curve",
  "hash",
  "transcript",
  "program",
  "vkRoot",
  "controlRoot",
  "controlId",
  "allowForgeableKey",
  "replace",
  "dropWasm",
  "dropR1cs",
  "signal",
] as const;

/** A registered circuit that is ready. */
export interface Circuit {
  name: string;
  keySha256: string;
  /** False if the key only verifies. */
  canProve: boolean;
  publicSignals: number;
  /** What its owner should know, such as that anyone can forge the key's proofs. */
  warnings: string[];
}

function choice(choices: DescEnum, option: string, value: string | undefined): number | undefined {
  if (value === undefined) return undefined;
  const found = choices.values.find((each) => each.localName === value.toUpperCase().replaceAll("-", "_"));
  if (!found) throw refusal("BAD_REQUEST", `there is no ${option} "${value}"`);
  return found.number;
}

function trustedValue(
  options: KeyOptions,
  name: "program" | "vkRoot" | "controlRoot" | "controlId",
): Uint8Array | undefined {
  if (!(name in options)) return undefined;
  // The API would take an empty program, as from a variable that is not set, for none, and trust them all.
  const word = toBytes(options[name] ?? "", name);
  if (word.length === 0) throw refusal("BAD_REQUEST", `${name} is empty`);
  return word;
}

/** Returns all of `CircuitFiles` but the digests. */
function describeKey(options: KeyOptions): CircuitFiles {
  return create(CircuitFilesSchema, {
    format: choice(KeyFormatSchema, "format", options.format),
    system: choice(ProofSystemSchema, "system", options.system),
    curve: choice(CurveSchema, "curve", options.curve),
    commitmentHash: choice(CommitmentHashSchema, "hash", options.hash),
    transcriptHash: choice(TranscriptHashSchema, "transcript", options.transcript),
    program: trustedValue(options, "program"),
    vkRoot: trustedValue(options, "vkRoot"),
    controlRoot: trustedValue(options, "controlRoot"),
    controlId: trustedValue(options, "controlId"),
    allowForgeableKey: options.allowForgeableKey,
  });
}

async function uploadFiles(caller: Caller, keyPath: FilePath, options: KeyOptions): Promise<CircuitFiles> {
  const files = describeKey(options);
  // A missing file is found before a large one is sent.
  const key = await fileSource(keyPath);
  const wasm = options.wasm && (await fileSource(options.wasm));
  const r1cs = options.r1cs && (await fileSource(options.r1cs));
  files.keySha256 = await uploadArtifact(caller, key);
  if (wasm) files.witnessGeneratorSha256 = await uploadArtifact(caller, wasm);
  if (r1cs) files.r1csSha256 = await uploadArtifact(caller, r1cs);
  return files;
}

/** Returns nothing if another caller has seen the validation fail, and has freed the name. */
async function poll(caller: Caller, name: string, files: CircuitFiles): Promise<ApiCircuit | undefined> {
  try {
    const circuit = await caller.call(Circuits.method.getCircuit, { name });
    return circuit.files?.keySha256 === files.keySha256 ? circuit : undefined;
  } catch (error) {
    if (error instanceof Refused && error.reason === "NOT_FOUND") return undefined;
    throw error;
  }
}

async function createCircuit(caller: Caller, name: string, files: CircuitFiles): Promise<ApiCircuit> {
  const bind = () => caller.call(Circuits.method.createCircuit, { name, files });
  let circuit = await bind();
  let pause = FIRST_POLL_MS;
  while (circuit.state === CircuitState.VALIDATING) {
    await caller.sleep(pause);
    pause = Math.min(LONGEST_POLL_MS, pause * 1.5);
    circuit = (await poll(caller, name, files)) ?? (await bind());
  }
  if (circuit.state === CircuitState.FAILED) await caller.tidyUp(Circuits.method.deleteCircuit, { name });
  return circuit;
}

function replaceCircuit(caller: Caller, name: string, files: CircuitFiles, options: KeyOptions): Promise<ApiCircuit> {
  const request = { name, files, dropR1cs: options.dropR1cs, dropWitnessGenerator: options.dropWasm };
  return caller.call(Circuits.method.replaceCircuit, request);
}

export async function addCircuit(caller: Caller, name: string, key: FilePath, options: KeyOptions): Promise<Circuit> {
  checkOptions(options, OPTIONS);
  if ((options.dropWasm || options.dropR1cs) && !options.replace) {
    throw refusal("BAD_REQUEST", "a file can be dropped only with replace");
  }
  const files = await uploadFiles(caller, key, options);
  const circuit = await (options.replace
    ? replaceCircuit(caller, name, files, options)
    : createCircuit(caller, name, files));
  if (circuit.problem) throw fromProblem(circuit.problem);
  return {
    name,
    keySha256: files.keySha256,
    canProve: circuit.canProve,
    publicSignals: Number(circuit.publicSignals),
    warnings: circuit.warnings.map((warning) => warning.message),
  };
}
