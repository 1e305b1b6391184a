// JavaScript's values as the JSON and the bytes that the API takes.

import { refusal } from "./errors.js";

/** A field element. A number must be a safe integer, so give a larger one as a bigint or in digits. */
export type Signal = bigint | number | string | boolean;

/** Bytes, or their hex with or without `0x`. */
export type Bytes = Uint8Array | string;

function exact(this: Record<string, unknown>, key: string, value: unknown): unknown {
  // By now, a Buffer's `toJSON` has made an object of it.
  const original = this[key];
  if (ArrayBuffer.isView(original)) return Array.from(original as Uint8Array);
  if (typeof original === "bigint") return original.toString();
  if (original instanceof Map) return Object.fromEntries(original);
  // That of bn.js writes hex, which would be read as decimal.
  if (!Object.is(original, value)) throw new Error("a value has a toJSON of its own; give it as a bigint or a string");
  // It has been rounded, so the proof or the verdict would be of another statement. The number may be a secret.
  if (typeof value === "number" && !Number.isSafeInteger(value)) {
    throw new Error("a number is not a safe integer; give it as a bigint or a string");
  }
  return value;
}

/** Writes a value as JSON, with integers of any size exact. */
export function toJson(value: unknown, name: string): string {
  try {
    return JSON.stringify(value ?? null, exact);
  } catch (error) {
    throw refusal("MALFORMED", `${name} cannot be written as JSON: ${error instanceof Error ? error.message : error}`);
  }
}

/** Returns a copy, since a stream's source may fill its buffer anew before the item is sent. */
export function toBytes(value: unknown, name: string): Uint8Array {
  if (value instanceof Uint8Array) return new Uint8Array(value);
  if (typeof value === "string") {
    const digits = value.replace(/^0x/, "");
    const bytes = Buffer.from(digits, "hex");
    // Node stops in silence at the first character that is no digit.
    if (bytes.toString("hex") === digits.toLowerCase()) return bytes;
  }
  throw refusal("MALFORMED", `${name} should be bytes, or their hex`);
}
