// What a proof is made from.

import { bytesSource, type FilePath, fileSource, readText, type Source } from "./files.js";
import { toJson } from "./values.js";

/** The circuit's inputs by name, the path of a `.json` of them or of a `.wtns`, or the bytes of a `.wtns`. */
export type Witness = object | FilePath | Uint8Array;

/** A witness as the bytes that are sent. */
export interface OpenWitness {
  source: Source;
  isInputs: boolean;
}

function inputs(json: string): OpenWitness {
  return { source: bytesSource(Buffer.from(json)), isInputs: true };
}

export async function openWitness(witness: Witness): Promise<OpenWitness> {
  if (witness instanceof Uint8Array) return { source: bytesSource(witness), isInputs: false };
  if (typeof witness !== "string" && !(witness instanceof URL)) return inputs(toJson(witness, "the inputs"));
  if (/\.json$/i.test(String(witness))) return inputs(await readText(witness));
  return { source: await fileSource(witness), isInputs: false };
}
