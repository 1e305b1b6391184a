// node ptau.cjs POWER FILE: just what `snarkjs plonk setup` reads of a prepared ceremony on BN254, for a circuit of
// exactly 2^POWER rows. snarkjs takes minutes to prepare the whole. τ is known, so the keys are fit only for tests.
const { writeFileSync } = require("node:fs");
const { curves } = require("snarkjs");

// Blinding raises the degree of the quotient's last part to n + 5.
const SPARE_POWERS = 6;

const littleEndian = (value, bytes) => Buffer.from(value.toString(16).padStart(2 * bytes, "0"), "hex").reverse();

function section(id, ...parts) {
  const body = Buffer.concat(parts);
  return Buffer.concat([littleEndian(id, 4), littleEndian(body.length, 8), body]);
}

async function write(power, file) {
  const { Fr, G1, G2, q } = await curves.getCurveFromName("bn128", { singleThread: true });
  const [rows, tau, powers] = [2 ** power, Fr.e(3n ** 150n), [Fr.one]];
  while (powers.length < rows + SPARE_POWERS) powers.push(Fr.mul(powers.at(-1), tau));
  const points = (group, scalars) => Buffer.concat(scalars.map((s) => group.toAffine(group.timesFr(group.g, s))));
  // The bases of all smaller domains come first. Nothing reads them.
  const unread = Buffer.alloc(64 * (rows - 1));
  const sections = [
    section(1, littleEndian(32, 4), littleEndian(q, 32), littleEndian(power, 4), littleEndian(power, 4)),
    section(2, points(G1, powers)),
    section(3, points(G2, powers.slice(0, 2))),
    section(12, unread, points(G1, await Fr.ifft(powers.slice(0, rows)))),
  ];
  const header = [Buffer.from("ptau"), littleEndian(1, 4), littleEndian(sections.length, 4)];
  writeFileSync(file, Buffer.concat([...header, ...sections]));
}

write(Number(process.argv[2]), process.argv[3]);
