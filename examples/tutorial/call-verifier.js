// Deploys snarkjs's Solidity verifier to an EVM in memory, and calls it. docs/tutorial.md shows how to use it.
//
//   node call-verifier.js VERIFIER.sol CALLDATA.txt
//
// The exit status is 0 if the contract accepts the proof, 1 if it rejects the proof, and 2 for any other failure.
import { readFileSync } from "node:fs";
import { createEVM } from "@ethereumjs/evm";
import solc from "solc";

const GAS_LIMIT = 10_000_000n;

/** Compiles the one contract in `source`, and returns its bytecode and its functions' selectors. */
function compile(source) {
  const request = {
    language: "Solidity",
    sources: { verifier: { content: source } },
    settings: {
      evmVersion: "prague",
      optimizer: { enabled: true },
      outputSelection: { "*": { "*": ["evm.bytecode.object", "evm.methodIdentifiers"] } },
    },
  };
  const output = JSON.parse(solc.compile(JSON.stringify(request)));
  const error = output.errors?.find((problem) => problem.severity === "error");
  if (error) throw new Error(error.formattedMessage);

  const [contract] = Object.values(output.contracts.verifier);
  return { bytecode: contract.evm.bytecode.object, selectors: contract.evm.methodIdentifiers };
}

/** Encodes a call to `verifyProof`. Its arguments are arrays of fixed length, which the ABI lays out word by word. */
function encodeCall(selectors, calldata) {
  const signature = Object.keys(selectors).find((name) => name.startsWith("verifyProof("));
  if (!signature) throw new Error("the contract has no function verifyProof");

  const numbers = JSON.parse(`[${calldata}]`).flat(Infinity);
  const words = numbers.map((number) => BigInt(number).toString(16).padStart(64, "0"));
  return selectors[signature] + words.join("");
}

/** Runs one message in the EVM. A message with no recipient deploys a contract. */
async function send(evm, hex, to) {
  const result = await evm.runCall({ to, data: Buffer.from(hex, "hex"), gasLimit: GAS_LIMIT });
  const exception = result.execResult.exceptionError;
  if (exception) throw new Error(`the EVM stopped: ${exception.error}`);
  return result;
}

/** Returns whether the contract in one file accepts the arguments in the other. */
async function accepts(contractPath, calldataPath) {
  const { bytecode, selectors } = compile(readFileSync(contractPath, "utf8"));
  const call = encodeCall(selectors, readFileSync(calldataPath, "utf8"));

  const evm = await createEVM();
  const deployment = await send(evm, bytecode);
  const answer = await send(evm, call, deployment.createdAddress);
  return answer.execResult.returnValue.at(-1) === 1;
}

try {
  const paths = process.argv.slice(2);
  if (paths.length !== 2) throw new Error("usage: node call-verifier.js VERIFIER.sol CALLDATA.txt");

  const accepted = await accepts(...paths);
  console.log(`verifyProof returned ${accepted}`);
  process.exitCode = accepted ? 0 : 1;
} catch (error) {
  console.error(`error: ${error.message}`);
  process.exitCode = 2;
}
