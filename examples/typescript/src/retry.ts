// Repeats what may succeed later, and nothing else.

import { setTimeout as sleep } from "node:timers/promises";
import { Failure } from "./failure.js";

const FIRST_DELAY_MS = 250;
const LONGEST_DELAY_MS = 5000;
const PATIENCE_MS = 1000 * Number(process.env.RETRY_SECONDS || 120);

/** The waits within one run of faults. */
export class Backoff {
  private delay = FIRST_DELAY_MS;
  private deadline?: number;

  /** Sleeps until the next try is due, or throws the failure if there is to be none. */
  async wait(failure: Failure): Promise<void> {
    this.deadline ??= performance.now() + PATIENCE_MS;
    // Never sooner than the daemon asks. The jitter keeps clients from returning together.
    const pause = failure.retryAfterMs + (this.delay * (1 + Math.random())) / 2;
    const isInTime = performance.now() + pause <= this.deadline;
    if (!failure.retryable || !isInTime) throw failure;
    console.error(`retrying in ${(pause / 1000).toFixed(2)} s after ${failure}`);
    await sleep(pause);
    this.delay = Math.min(2 * this.delay, LONGEST_DELAY_MS);
  }
}

/** The call must be safe to repeat: one that seemed to fail may have taken effect. */
export async function retry<T>(call: () => Promise<T>): Promise<T> {
  const backoff = new Backoff();
  for (;;) {
    try {
      return await call();
    } catch (error) {
      await backoff.wait(Failure.of(error));
    }
  }
}
