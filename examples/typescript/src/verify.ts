// Verifies a file of {"proof": ..., "public": [...]} lines over one stream, and prints an answer for each.

import { type FileHandle, open } from "node:fs/promises";
import { create } from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";
import type { Daemon } from "./connection.js";
import { Exit, Failure } from "./failure.js";
import { type Proof, ProofSchema } from "./gen/proverd/v1/common_pb.js";
import { Verdict, type VerifyResult } from "./gen/proverd/v1/verifier_pb.js";

/** A message over 4 MiB would end the whole stream. */
const MAX_PROOF_BYTES = 3.5 * 2 ** 20;

/** A line that awaits its answer, and why it could not be parsed. */
interface Line {
  number: number;
  malformed?: string;
}

/** JSON.parse rounds a large number, and the verdict would then be for another statement. */
function exact(_key: string, value: unknown): unknown {
  if (typeof value === "number" && !Number.isSafeInteger(value)) throw new Error("write large numbers as strings");
  return value;
}

function parse(text: string): Proof {
  const entry: Record<string, unknown> | null = JSON.parse(text, exact);
  const signals = entry?.public ?? entry?.publicSignals;
  if (!entry?.proof || !signals) throw new Error('expected an object with "proof" and "public"');
  const value = { proofJson: JSON.stringify(entry.proof), publicJson: JSON.stringify(signals) };
  if (Buffer.byteLength(value.proofJson + value.publicJson) > MAX_PROOF_BYTES) throw new Error("the line is too long");
  return create(ProofSchema, { encoding: { case: "snarkjs", value } });
}

async function* messages(name: string, file: FileHandle, pending: Line[]) {
  const circuit = { reference: { case: "name", value: name } } as const;
  let number = 0;
  for await (const raw of file.readLines()) {
    const line: Line = { number: ++number };
    const text = raw.trim(); // with any BOM
    if (!text) continue;
    let proof: Proof | undefined;
    try {
      proof = parse(text);
    } catch (error) {
      // It goes with no proof. The daemon's refusal then keeps its place among the answers.
      line.malformed = (error as Error).message;
    }
    pending.push(line);
    yield { requests: [{ circuit, proof }] };
  }
}

function answer({ outcome }: VerifyResult, { number, malformed }: Line): [Exit, string] {
  if (malformed) return [Exit.Refused, `refused: line ${number}: MALFORMED: ${malformed}`];
  if (outcome.case === "response" && outcome.value.verdict === Verdict.VALID) return [Exit.Done, "valid"];
  if (outcome.case === "response" && outcome.value.verdict === Verdict.INVALID) return [Exit.Invalid, "invalid"];
  const failure = Failure.ofProblem(outcome.case === "problem" ? outcome.value : undefined);
  // A fault says nothing about the proof: send it again, and do not reject it.
  return [failure.exit, `${failure.exit === Exit.Refused ? "refused" : "fault"}: line ${number}: ${failure}`];
}

export async function verify(daemon: Daemon, name: string, path: string): Promise<Exit> {
  const file = await open(path);
  // A directory opens, and a failed read within the call would pass for a broken connection.
  if ((await file.stat()).isDirectory()) {
    throw new Failure(Code.InvalidArgument, "BAD_REQUEST", `${path} is a directory`);
  }
  const pending: Line[] = [];
  const seen = new Set<Exit>();
  // Connect sends while this loop reads. Sending everything before reading would stall both ends.
  for await (const result of daemon.verifier.streamVerify(messages(name, file, pending))) {
    const [status, text] = answer(result, pending.shift()!);
    console.log(text);
    seen.add(status);
  }
  if (pending.length > 0) throw new Error("the stream ended before its last answer");
  if (seen.size === 0) throw new Failure(Code.InvalidArgument, "MALFORMED", `${path} holds no proof`);
  return Math.max(...seen);
}
