// The daemon has the circuits `small` and `sp1`, and a JOB that never starts.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Client } from "proverd";
import { Circuits } from "proverd/v1/circuits";

const client = new Client();
const made = await client.prove("small", new Map(Object.entries({ small: 2, other: Buffer.of(3), tag: [true] })));
assert.deepEqual(made.publicSignals, ["6", "1"]);
const likeBnJs = { toJSON: () => "0100" };
await assert.rejects(client.prove("small", { small: 2, other: 3, tag: likeBnJs }), { reason: "MALFORMED" });
await assert.rejects(client.prove("small", {}), { message: /missing\?/ });

assert.throws(() => new Client("https://127.0.0.1:1"), TypeError);
await assert.rejects(client.addCircuit("sp1", "vk.bin", { programId: "0x11" }), TypeError);
await assert.rejects(client.addCircuit("sp1", "vk.bin", { program: undefined }), { message: "program is empty" });
await assert.rejects(client.submit("small", {}, { request_id: "order-1" }), TypeError);
await assert.rejects(client.submit("small", {}, { priority: 1.5 }), { reason: "BAD_REQUEST" });

const receipt = JSON.parse(readFileSync("receipt.json"));
function* reusingItsBuffer() {
  const trueValues = Buffer.from(receipt.publicValues.slice(2), "hex");
  const publicValues = Buffer.alloc(trueValues.length);
  yield { ...receipt, publicValues };
  trueValues.copy(publicValues);
  yield { ...receipt, publicValues };
  throw new RangeError("of the source");
}
const verdicts = client.verifyStream("sp1", reusingItsBuffer());
assert.equal((await verdicts.next()).value.valid, false);
assert.equal((await verdicts.next()).value.valid, true);
await assert.rejects(verdicts.next(), RangeError);

const waiting = client.job(process.env.JOB).wait();
assert.equal((await client.call(Circuits.method.getCircuit, { name: "small" })).publicSignals, 2n);
client.close();
await assert.rejects(waiting, { reason: "CANCELLED", retryable: false });
