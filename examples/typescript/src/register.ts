// Binds a name to a key. Every step is safe to repeat, and so is the whole.

import { setTimeout as sleep } from "node:timers/promises";
import type { Daemon } from "./connection.js";
import { Failure } from "./failure.js";
import { CircuitState, UploadKind } from "./gen/proverd/v1/circuits_pb.js";
import { retry } from "./retry.js";
import { upload } from "./upload.js";

export async function register(daemon: Daemon, name: string, key: string): Promise<void> {
  const { sha256 } = await upload(daemon, key, UploadKind.ARTIFACT);
  let circuit = await retry(() => daemon.circuits.createCircuit({ name, files: { keySha256: sha256 } }));
  while (circuit.state === CircuitState.VALIDATING) {
    await sleep(200);
    circuit = await retry(() => daemon.circuits.getCircuit({ name }));
  }
  if (circuit.state !== CircuitState.READY) throw Failure.ofProblem(circuit.problem);
  for (const warning of circuit.warnings) console.error(`warning: ${warning.reason}: ${warning.message}`);
  console.log(`${name} is ready`);
}
