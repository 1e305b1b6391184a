// Local files, and bytes that can be sent from any offset.

import { createReadStream, readFileSync } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { getSystemErrorMap } from "node:util";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { type Refused, refusal } from "./errors.js";

export type FilePath = string | URL;

const CHUNK_BYTES = 256 << 10;
/** The most that a request carries itself. More would not fit in a message of 4 MiB with the rest of it. */
export const MAX_INLINE_BYTES = 3 << 20;

/** Node's own message is left out, since it repeats the path. */
function unreadable(path: FilePath, cause: unknown): Refused {
  // That text may be secret inputs, or a private key.
  if (/[{\n]/.test(String(path))) return refusal("BAD_REQUEST", "a file's text was given in place of its path");
  const { errno = 0, code = cause } = cause as NodeJS.ErrnoException;
  return refusal("BAD_REQUEST", `${path}: ${getSystemErrorMap().get(errno)?.[1] ?? code}`);
}

/** Reads a file in UTF-8, or in UTF-16 as Windows saves it. */
export async function readText(path: FilePath): Promise<string> {
  try {
    return legacyHookDecode(await readFile(path));
  } catch (error) {
    throw unreadable(path, error);
  }
}

/** The same, for the small files that a constructor needs. An error calls the file `name`. */
export function readTextNow(path: FilePath, name = path): string {
  try {
    return legacyHookDecode(readFileSync(path));
  } catch (error) {
    throw unreadable(name, error);
  }
}

/** A file or bytes on their way out. */
export interface Source {
  size: number;
  /** Yields the bytes from `offset` on. */
  chunks(offset: number): AsyncIterable<Uint8Array>;
}

export function bytesSource(bytes: Uint8Array): Source {
  async function* chunks(offset: number): AsyncIterable<Uint8Array> {
    for (let start = offset; start < bytes.length; start += CHUNK_BYTES) {
      yield bytes.subarray(start, start + CHUNK_BYTES);
    }
  }
  return { size: bytes.length, chunks };
}

async function* readChunks(path: FilePath, offset: number, size: number): AsyncIterable<Uint8Array> {
  if (offset >= size) return;
  const file = createReadStream(path, { start: offset, end: size - 1, highWaterMark: CHUNK_BYTES });
  try {
    yield* file;
  } catch (error) {
    throw unreadable(path, error);
  }
  if (offset + file.bytesRead < size) throw unreadable(path, "it became shorter while it was read");
}

/** The file is opened for each pass, and never held in memory. */
export async function fileSource(path: FilePath): Promise<Source> {
  const status = await stat(path).catch((error) => Promise.reject(unreadable(path, error)));
  if (!status.isFile()) throw unreadable(path, "it is not a regular file");
  return { size: status.size, chunks: (offset) => readChunks(path, offset, status.size) };
}
