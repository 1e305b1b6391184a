// The snarkjs peer, and the referee of PLONK proofs. It works on a directory made by `race.py plonk-workload`.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { WitnessCalculatorBuilder } from "circom_runtime";
import { plonk } from "snarkjs";

const USAGE = `usage:
  main.mjs prove <dir> <runs>
  main.mjs witness <dir> <runs>
  main.mjs proofs <dir> <inputs.jsonl> <out.jsonl>
  main.mjs check <dir> <proofs.jsonl>`;

const [command, dir, ...rest] = process.argv.slice(2);

const read = (name) => readFileSync(join(dir, name));
const readLines = (path) => readFileSync(path, "utf8").trim().split("\n").map((line) => JSON.parse(line));

// Not a Buffer: snarkjs counts on slice() to copy.
const inMemory = (bytes) => ({ type: "mem", data: new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length) });

/** Does the work `runs` times, and prints how long each took. */
async function timed(runs, work) {
  const [results, seconds] = [[], []];
  for (let i = 0; i < Number(runs); i++) {
    const start = performance.now();
    results.push(await work());
    seconds.push((performance.now() - start) / 1000);
  }
  console.log(JSON.stringify({ seconds }));
  return results;
}

async function verify(proof, signals) {
  if (!(await plonk.verify(JSON.parse(read("verification_key.json")), signals, proof))) {
    throw new Error("the proof is invalid");
  }
}

const commands = {
  async prove(runs) {
    const [zkey, witness] = [inMemory(read("circuit.zkey")), inMemory(read("witness.wtns"))];
    for (const { proof, publicSignals } of await timed(runs, () => plonk.prove(zkey, witness))) {
      await verify(proof, publicSignals);
    }
  },

  async witness(runs) {
    const calculator = await WitnessCalculatorBuilder(read("circuit.wasm"));
    const [input, expected] = [JSON.parse(read("input.json")), read("witness.wtns")];
    const witnesses = await timed(runs, () => calculator.calculateWTNSBin(input));
    if (!witnesses.every((witness) => expected.equals(witness))) {
      throw new Error("the witness is wrong");
    }
  },

  async proofs(inputs, out) {
    const calculator = await WitnessCalculatorBuilder(read("circuit.wasm"));
    const zkey = inMemory(read("circuit.zkey"));
    const lines = [];
    for (const input of readLines(inputs)) {
      const witness = inMemory(await calculator.calculateWTNSBin(input));
      const { proof, publicSignals } = await plonk.prove(zkey, witness);
      lines.push(`${JSON.stringify({ proof, public: publicSignals })}\n`);
    }
    writeFileSync(out, lines.join(""));
  },

  async check(proofs) {
    for (const entry of readLines(proofs)) {
      await verify(entry.proof, entry.public);
    }
  },
};

if (!Object.hasOwn(commands, command) || commands[command].length !== rest.length) {
  console.error(USAGE);
  process.exit(1);
}
await commands[command](...rest);
await globalThis.curve_bn128?.terminate(); // their workers would keep the process alive
await globalThis.curve_bls12381?.terminate();
