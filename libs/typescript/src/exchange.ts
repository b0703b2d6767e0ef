/** One HTTP request with its response. It bounds each wait for the server, and reports a failure as `unreachable`. */

import { MemrepoError } from "./errors.js";

/** How a client reaches its server. */
export interface Transport {
  /** The server's address. By default MEMREPO_URL, or else `http://127.0.0.1:8080`. */
  url: string;
  /** The longest wait for a response to begin, or for the next part of it. 60,000 by default. */
  timeoutMs: number;
  /** No retry starts later than this after the first attempt. 30,000 by default. */
  retryMs: number;
  /** Your own `fetch`, for a proxy or for tracing. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
  /** Aborts every call and every wait. The call then throws the signal's reason. */
  signal?: AbortSignal;
}

/** The codes by which Node and Bun say that no connection was made. */
const NEVER_SENT = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT", "ConnectionRefused"];
/** A timer that is set for longer fires at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export class Exchange {
  /** True if the request failed before it could reach the server. */
  neverSent = false;
  readonly #transport: Transport;
  readonly #controller = new AbortController();

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  /** Send the request, and return its response once the headers have arrived. */
  start(target: string, init: RequestInit): Promise<Response> {
    const { url, fetch: send = fetch } = this.#transport;
    // A redirect is not followed, so the credential and the notes go to no other address.
    return this.#wait(() => send(url + target, { ...init, redirect: "manual", signal: this.#controller.signal }));
  }

  /** Yield the response's body as it arrives. Leaving the loop closes the connection. */
  async *chunks(response: Response): AsyncGenerator<Uint8Array, void> {
    const reader = response.body?.getReader();
    if (!reader) return;
    try {
      for (;;) {
        const { done, value } = await this.#wait(() => reader.read());
        if (done) return;
        yield value;
      }
    } finally {
      await reader.cancel().catch(() => {});
    }
  }

  /** Return the response's whole body. */
  async bytes(response: Response): Promise<Uint8Array> {
    const chunks: Uint8Array[] = [];
    for await (const chunk of this.chunks(response)) chunks.push(chunk);
    return new Uint8Array(await new Blob(chunks as BlobPart[]).arrayBuffer());
  }

  async #wait<T>(step: () => Promise<T>): Promise<T> {
    const { url, timeoutMs, signal } = this.#transport;
    signal?.throwIfAborted();
    const abort = () => this.#controller.abort(new Error(`nothing came for ${timeoutMs} ms`));
    const timer = setTimeout(abort, Math.min(timeoutMs, MAX_TIMER_MS));
    signal?.addEventListener("abort", abort);
    try {
      return await step();
    } catch (cause) {
      signal?.throwIfAborted();
      // Node's `fetch` says only "fetch failed", and has the reason as its cause.
      const failure = Object(Object(cause).cause ?? cause);
      this.neverSent = NEVER_SENT.includes(failure.code);
      const why = String(failure.message || failure.code || failure).replace(/\.$/, "");
      throw new MemrepoError("unreachable", `No answer from ${url}: ${why}. Check that memrepo runs there.`, { cause });
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
  }
}
