// Resumable uploads, which send only what the daemon lacks.

import { createHash } from "node:crypto";
import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Caller } from "./caller.js";
import type { Source } from "./files.js";
import {
  Circuits,
  type CreateUploadRequestSchema,
  type Upload,
  UploadKind,
  type WriteUploadRequestSchema,
} from "./gen/proverd/v1/circuits_pb.js";

/** Uploads a file that is no secret, and returns the SHA-256 by which requests name it. */
export async function uploadArtifact(caller: Caller, source: Source): Promise<string> {
  const digest = createHash("sha256");
  for await (const chunk of source.chunks(0)) {
    caller.signal?.throwIfAborted();
    digest.update(chunk);
  }
  const sha256 = digest.digest("hex");
  await upload(caller, { kind: UploadKind.ARTIFACT, sizeBytes: BigInt(source.size), sha256 }, source);
  return sha256;
}

/** Uploads the secret of one job, and returns the upload's id. A digest would confirm a guess, so it has none. */
export function uploadWitness(caller: Caller, source: Source): Promise<string> {
  return upload(caller, { kind: UploadKind.WITNESS, sizeBytes: BigInt(source.size) }, source);
}

async function upload(
  caller: Caller,
  request: MessageInitShape<typeof CreateUploadRequestSchema>,
  source: Source,
): Promise<string> {
  const created = await caller.call(Circuits.method.createUpload, request);
  if (!created.complete) await caller.retry(() => writeRest(caller, created.id, source));
  return created.id;
}

/** Sends what the daemon lacks. If that is nothing, the call only waits for the daemon to hash the file. */
async function writeRest(caller: Caller, uploadId: string, source: Source): Promise<void> {
  const upload = await caller.once(Circuits.method.getUpload, [{ uploadId }]);
  if (!upload.complete) await caller.once(Circuits.method.writeUpload, writeRequests(upload, source));
}

async function* writeRequests(
  upload: Upload,
  source: Source,
): AsyncIterable<MessageInitShape<typeof WriteUploadRequestSchema>> {
  yield { uploadId: upload.id, offset: upload.committedBytes };
  for await (const data of source.chunks(Number(upload.committedBytes))) yield { data };
}
