/** Sleeping, backing off and polling. Each wait ends early, by throwing, if its signal aborts. */

import type { MemrepoError } from "./errors.js";

const FIRST_DELAY_MS = 100;
const MAX_DELAY_MS = 5000;
const MAX_POLL_MS = 1000;

function sleep(ms: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = () => {
      clearTimeout(timer);
      reject(signal?.reason);
    };
    const timer = setTimeout(() => {
      signal?.removeEventListener("abort", abort);
      resolve();
    }, ms);
    signal?.addEventListener("abort", abort, { once: true });
  });
}

/** Spaces out the retries of one request with exponential delays, up to a deadline. */
export class Backoff {
  readonly #deadline: number;
  readonly #signal: AbortSignal | undefined;
  #delay = FIRST_DELAY_MS;

  constructor({ retryMs, signal }: { retryMs: number; signal?: AbortSignal }) {
    this.#deadline = performance.now() + retryMs;
    this.#signal = signal;
  }

  /** Sleep until the next attempt is due, or throw `error` if that would be after the deadline. */
  async waitOrThrow(error: MemrepoError): Promise<void> {
    // The jitter keeps clients that were refused together from retrying together.
    const delay = (error.retryAfterMs ?? 0) + (this.#delay * (1 + Math.random())) / 2;
    if (performance.now() + delay > this.#deadline) throw error;
    this.#delay = Math.min(2 * this.#delay, MAX_DELAY_MS);
    await sleep(delay, this.#signal);
  }
}

/** Read a job again and again while it is queued or running, for up to `waitMs`, and return its last state. */
export async function poll<Job extends { status: string }>(
  job: Job,
  read: () => Promise<Job>,
  waitMs: number,
  signal: AbortSignal | undefined,
): Promise<Job> {
  const deadline = performance.now() + waitMs;
  for (let delay = 50; ["queued", "running"].includes(job.status); delay = Math.min(2 * delay, MAX_POLL_MS)) {
    const left = deadline - performance.now();
    if (left <= 0) break;
    await sleep(Math.min(delay, left), signal);
    job = await read();
  }
  return job;
}
