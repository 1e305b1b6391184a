// Drives the npm package. README.md has the protocol.

import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { Client, ProverdError, Refused } from "proverd";

const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const say = (answer) => console.log(JSON.stringify(answer));
const camelCase = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
const lineOf = ({ proof, publicSignals }) => ({ proof, public: publicSignals });
const witnessOf = ({ witness }) => witness.inputs ?? witness.file ?? readFileSync(witness.bytes);

async function* untilNull() {
  for (;;) {
    const { value = "null" } = await lines.next();
    const parsed = JSON.parse(value, (_, field) => (typeof field?.big === "string" ? BigInt(field.big) : field));
    if (parsed === null) return;
    yield parsed;
  }
}

async function run(client, command) {
  const { circuit, item } = command;
  switch (command.call) {
    case "add": {
      const options = Object.entries(command.options).map(([name, value]) => [camelCase(name), value]);
      return (await client.addCircuit(circuit, command.key, Object.fromEntries(options))).keySha256;
    }
    case "prove":
      return lineOf(await client.prove(circuit, witnessOf(command)));
    case "submit": {
      const options = { requestId: command.request_id, priority: command.priority, deadlineMs: command.deadline_ms };
      return (await client.submit(circuit, witnessOf(command), options)).id;
    }
    case "wait":
      return lineOf(await client.job(command.job).wait({ signal: AbortSignal.timeout(command.timeout_ms) }));
    case "cancel":
      return client.job(command.job).cancel();
    case "verify":
      if (!item.public) return client.verifyReceipt(circuit, item);
      return client.verify(circuit, item.proof, item.public, { encoding: item.encoding });
    case "stream":
      for await (const { valid, keySha256, error } of client.verifyStream(circuit, untilNull())) {
        say({ valid, key_sha256: keySha256 ?? "", refusal: error?.reason ?? null });
      }
  }
}

let client;
for await (const command of untilNull()) {
  try {
    client ??= new Client({ maxTries: Number(process.argv[2]), retryDelayMs: Number(process.argv[3]) });
    say({ ok: (await run(client, command)) ?? null });
  } catch (error) {
    if (error.name === "TimeoutError") say({ error: { reason: "DEADLINE_EXCEEDED" } });
    else if (!(error instanceof ProverdError)) throw error;
    else
      say({
        error: { ...error, message: error.message, refused: error instanceof Refused, retryable: error.retryable },
      });
  }
}
client?.close();
