// Deploys gnark's Solidity verifier to an EVM in memory, and prints for each call whether it passes or reverts.
//
//   node evm.cjs VERIFIER.sol ARGUMENTS_IN_HEX...
const { readFileSync } = require("node:fs");
const { createEVM } = require("@ethereumjs/evm");
const solc = require("solc");

async function main([path, ...calls]) {
  const request = {
    language: "Solidity",
    sources: { verifier: { content: readFileSync(path, "utf8") } },
    settings: {
      evmVersion: "prague",
      optimizer: { enabled: true },
      outputSelection: { "*": { "*": ["evm.bytecode.object", "evm.methodIdentifiers"] } },
    },
  };
  const { bytecode, methodIdentifiers } = JSON.parse(solc.compile(JSON.stringify(request))).contracts.verifier.Verifier.evm;
  const [, selector] = Object.entries(methodIdentifiers).find(([name]) => name.startsWith("verifyProof("));

  const evm = await createEVM();
  const send = (hex, to) => evm.runCall({ to, data: Buffer.from(hex, "hex"), gasLimit: 10_000_000n });
  const { createdAddress, execResult } = await send(bytecode.object);
  if (execResult.exceptionError) throw new Error("the contract was not deployed");
  for (const call of calls) {
    const answer = await send(selector + call, createdAddress);
    console.log(answer.execResult.exceptionError?.error ?? "passes");
  }
}

main(process.argv.slice(2));
