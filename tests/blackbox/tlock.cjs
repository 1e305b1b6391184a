// node tlock.cjs encrypt|decrypt CHAIN BEACON INPUT OUTPUT: tlock-js, with files in the place of drand's network.
const { readFileSync, writeFileSync } = require("node:fs");
const { timelockDecrypt, timelockEncrypt } = require("tlock-js");

const [verb, chainFile, beaconFile, input, output] = process.argv.slice(2);
const [chain, beacon] = [chainFile, beaconFile].map((file) => JSON.parse(readFileSync(file)));
const client = { options: {}, chain: () => ({ info: async () => chain }), get: async () => beacon };
const work =
  verb === "encrypt"
    ? timelockEncrypt(beacon.round, readFileSync(input), client)
    : timelockDecrypt(readFileSync(input, "latin1"), client);
work.then((result) => writeFileSync(output, result));
