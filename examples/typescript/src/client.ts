// A client of proverd. docs/clients.md shows how to generate its stubs and run it.

import { randomUUID } from "node:crypto";
import { connect } from "./connection.js";
import { Exit, Failure } from "./failure.js";
import { proveDurably } from "./job.js";
import { prove, save } from "./prove.js";
import { register } from "./register.js";
import { verify } from "./verify.js";

const USAGE = `usage: client register NAME KEY
       client prove NAME WITNESS PROOF PUBLIC
       client verify NAME PROOFS.jsonl
       client job NAME WITNESS PROOF PUBLIC [REQUEST_ID]`;

async function run([command, ...words]: string[]): Promise<Exit> {
  const daemon = connect();
  const [name, file, proof, signals, givenId] = words;
  if (command === "register" && words.length === 2) {
    await register(daemon, name, file);
  } else if (command === "prove" && words.length === 4) {
    await save(await prove(daemon, name, file), proof, signals);
  } else if (command === "verify" && words.length === 2) {
    return verify(daemon, name, file);
  } else if (command === "job" && (words.length === 4 || words.length === 5)) {
    // Made once, outside every retry: a new id would make a new job.
    const requestId = givenId || randomUUID();
    await save(await proveDurably(daemon, name, file, requestId), proof, signals);
  } else {
    console.error(USAGE);
    return Exit.Refused;
  }
  return Exit.Done;
}

process.exitCode = await run(process.argv.slice(2)).catch((error: unknown) => {
  const failure = Failure.of(error);
  console.error(`error: ${failure}`);
  return failure.exit;
});
