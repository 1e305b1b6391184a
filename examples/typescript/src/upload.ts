// Sends only those bytes of a file that the daemon lacks.

import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import type { Daemon } from "./connection.js";
import { type Upload, UploadKind } from "./gen/proverd/v1/circuits_pb.js";
import { retry } from "./retry.js";

export const CHUNK_BYTES = 1 << 20;

function read(path: string, start: number): AsyncIterable<Buffer> {
  return createReadStream(path, { start, highWaterMark: CHUNK_BYTES });
}

async function* chunks(path: string, upload: Upload) {
  yield { uploadId: upload.id, offset: upload.committedBytes };
  for await (const data of read(path, Number(upload.committedBytes))) yield { data };
}

export async function upload(daemon: Daemon, path: string, kind: UploadKind): Promise<Upload> {
  // Reading it all first also finds an unreadable file, which within a call would pass for a broken connection.
  const hash = createHash("sha256");
  for await (const data of read(path, 0)) hash.update(data);
  // A witness goes without its digest, which would confirm a guess at the secret.
  const sha256 = kind === UploadKind.ARTIFACT ? hash.digest("hex") : "";
  const sizeBytes = BigInt((await stat(path)).size);
  const begun = await retry(() => daemon.circuits.createUpload({ kind, sizeBytes, sha256 }));

  return retry(async () => {
    const stored = await daemon.circuits.getUpload({ uploadId: begun.id });
    if (stored.complete) return stored;
    console.error(`sending ${path} from byte ${stored.committedBytes}`);
    return daemon.circuits.writeUpload(chunks(path, stored));
  });
}
