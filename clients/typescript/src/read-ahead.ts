// Reads a stream ahead of its consumer, and hands over all that has come.

import { EventEmitter, once } from "node:events";
import { setImmediate } from "node:timers/promises";

/** The daemon takes up to 4,096 proofs in a call, and gains nothing from more than this. */
const MOST_ITEMS = 1024;

/**
 * A quick stream goes in large groups, and the item of a slow one waits for no other. If the stream throws, the items
 * before that are handed over first.
 */
export async function* groups<Item>(items: AsyncIterable<Item>, signal?: AbortSignal): AsyncGenerator<Item[]> {
  const waiting: Item[] = [];
  const changes = new EventEmitter();
  let isAbandoned = false;
  let hasEnded = false;

  async function read(): Promise<void> {
    for await (const item of items) {
      waiting.push(item);
      changes.emit("added");
      if (waiting.length >= MOST_ITEMS && !isAbandoned) await once(changes, "taken");
      if (isAbandoned) return;
    }
  }
  function end(): void {
    hasEnded = true;
    changes.emit("added");
  }

  const reading = read();
  reading.then(end, end);
  try {
    while (waiting.length > 0 || !hasEnded) {
      if (waiting.length === 0) await once(changes, "added", { signal }).catch(() => signal?.throwIfAborted());
      // Lets the reader take the items that are ready.
      await setImmediate();
      const group = waiting.splice(0);
      changes.emit("taken");
      yield group;
    }
    await reading;
  } finally {
    isAbandoned = true;
    changes.emit("taken");
  }
}
