// The client.

import type { DescMessage, DescMethodUnary, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { Caller, type CallOptions, Connection } from "./caller.js";
import { addCircuit, type Circuit, type KeyOptions } from "./circuits.js";
import type { FilePath } from "./files.js";
import { Job, type JobOptions, submit } from "./jobs.js";
import { type Encoding, type Proof, proofMessage, type Receipt, receiptMessage } from "./proofs.js";
import { prove } from "./proving.js";
import { type ClientOptions, readSettings } from "./settings.js";
import type { Bytes, Signal } from "./values.js";
import { type Items, type Verdict, verify, verifyStream } from "./verifying.js";
import type { Witness } from "./witness.js";

/** The options of `verify`. */
export interface VerifyOptions extends CallOptions {
  /** For a proof and public signals that are bytes. */
  encoding?: Encoding;
}

/** A connection to a daemon, which is made at the first call. A method rejects with `Refused` or `Fault`. */
export class Client {
  readonly #connection: Connection;

  constructor(options: ClientOptions = {}) {
    this.#connection = new Connection(readSettings(options));
  }

  #caller(options: CallOptions): Caller {
    return new Caller(this.#connection, options.signal);
  }

  /** Uploads what the daemon lacks of a key, and waits until the circuit is ready. It is safe to repeat. */
  addCircuit(name: string, key: FilePath, options: KeyOptions = {}): Promise<Circuit> {
    return addCircuit(this.#caller(options), name, key, options);
  }

  /** Makes a proof, and waits for it. The daemon keeps the witness in memory alone. */
  prove(circuit: string, witness: Witness, options: CallOptions = {}): Promise<Proof> {
    return prove(this.#caller(options), circuit, witness);
  }

  /** Stores a proof as a job, which outlasts restarts of the daemon and of this program. */
  async submit(circuit: string, witness: Witness, options: JobOptions = {}): Promise<Job> {
    return this.job(await submit(this.#caller(options), circuit, witness, options));
  }

  /** Returns a job that was submitted before. */
  job(id: string): Job {
    return new Job(this.#connection, id);
  }

  /** Returns whether a proof is true. It is snarkjs's object, or bytes in the given `encoding`. */
  async verify(
    circuit: string,
    proof: object | Bytes,
    publicSignals: readonly Signal[] | Bytes,
    options: VerifyOptions = {},
  ): Promise<boolean> {
    return verify(this.#caller(options), circuit, proofMessage(proof, publicSignals, options.encoding));
  }

  /** Returns whether a receipt of SP1 or RISC Zero is true. */
  async verifyReceipt(circuit: string, receipt: Receipt, options: CallOptions = {}): Promise<boolean> {
    return verify(this.#caller(options), circuit, receiptMessage(receipt));
  }

  /** Yields a verdict for each item, in order and as the items come. */
  verifyStream(circuit: string, items: Items, options: CallOptions = {}): AsyncGenerator<Verdict> {
    return verifyStream(this.#caller(options), circuit, items);
  }

  /** Makes any unary call of the API once, such as `Pairings.method.computeMsm` of "proverd/v1/pairings". */
  call<Input extends DescMessage, Output extends DescMessage>(
    method: DescMethodUnary<Input, Output>,
    request: MessageInitShape<Input>,
    options: CallOptions = {},
  ): Promise<MessageShape<Output>> {
    return this.#caller(options).once(method, [request]);
  }

  /** Closes the connection, and ends the calls that are under way. Jobs go on. */
  close(): void {
    this.#connection.transport.close();
  }
}
