/**
 * Sends a request, and retries it after transient failures.
 *
 * Every attempt has the same body and the same idempotency key. A request that could be applied twice is retried only
 * if the last attempt certainly did nothing. The credential is in a private field, so no log or error shows it.
 */

import { jsonObject, target } from "./encoding.js";
import { badAnswer, copyOf, errorIn, MemrepoError } from "./errors.js";
import { Exchange, type Transport } from "./exchange.js";
import type { Body, Params, Query, Result, Route } from "./routes.js";
import { Backoff } from "./waiting.js";

const TRANSIENT_STATUSES = [429, 502, 503, 504];
const HEADER_VALUE = /^[!-~]([ -~]*[!-~])?$/;

interface SendOptions {
  params?: unknown;
  query?: object;
  body?: unknown;
  headers?: Record<string, string>;
  /** Whether sending it twice does no harm. By default a POST is taken to do harm, and any other method none. */
  repeatable?: boolean;
  /** Leaves a successful response's body unread. */
  stream?: boolean;
}

/** What a request to the route takes. */
export type RequestOptions<R> = Pick<SendOptions, "headers" | "repeatable"> & {
  query?: Query<R>;
  body?: Body<R>;
} & (unknown extends Params<R> ? { params?: never } : { params: Params<R> });

interface Received {
  response: Response;
  bytes: Uint8Array;
  exchange: Exchange;
}

/** A credential, which `renew` replaces if it is a token and has expired. */
export class Credential {
  #value: string;
  #renewal: Promise<string> | undefined;

  constructor(
    value: string,
    readonly issue?: () => Promise<string>,
  ) {
    this.#value = value;
  }

  get value(): string {
    return this.#value;
  }

  /** Replace the value that was refused. Requests that were refused together share one renewal. */
  async renew(refused: string): Promise<void> {
    if (refused !== this.#value || !this.issue) return;
    this.#renewal ??= this.issue();
    try {
      this.#value = await this.#renewal;
    } finally {
      this.#renewal = undefined;
    }
  }
}

export class Connection {
  constructor(
    readonly transport: Transport,
    readonly credential: Credential,
  ) {}

  /** Return a connection with the same credential and other settings. */
  with(changes: Partial<Transport>): Connection {
    const given = Object.entries(changes).filter(([, value]) => value !== undefined);
    return new Connection({ ...this.transport, ...Object.fromEntries(given) }, this.credential);
  }

  /** Send a request as `send` does, and return the response's JSON, its bytes, or nothing. */
  async request<R extends Route>(route: R, options: RequestOptions<R>): Promise<Result<R>> {
    return decode(await this.send(route, options as SendOptions)) as Result<R>;
  }

  /** Yield each page of a listing, following its `next` cursor. */
  async *pages<R extends Route>(route: R, options: RequestOptions<R>): AsyncGenerator<Result<R>, void> {
    let cursor: string | null | undefined;
    do {
      const page = await this.request(route, { ...options, query: { ...(options.query as object), cursor } });
      cursor = (page as { next?: string | null }).next;
      yield page;
    } while (cursor != null);
  }

  /** Yield the items under `field` of each page of a listing. */
  async *list<R extends Route, Field extends keyof Result<R>>(
    route: R,
    field: Field,
    options: RequestOptions<R>,
  ): AsyncGenerator<Result<R>[Field] extends (infer Item)[] ? Item : never, void> {
    for await (const page of this.pages(route, options)) yield* page[field] as never[];
  }

  /** Send a request and return its successful response, or throw a `MemrepoError`. */
  async send(route: Route | "POST /mcp", options: SendOptions): Promise<Received> {
    const [method, template] = route.split(" ") as [string, string];
    const path = target(template, options.params as Record<string, unknown>, options.query);
    const { body, headers } = encode(options);
    const { repeatable = method !== "POST" } = options;
    const backoff = new Backoff(this.transport);
    let mayRenew = Boolean(this.credential.issue);
    let inDoubt = false;
    for (;;) {
      const bearer = this.credential.value;
      const init = { method, body, headers: checked({ ...headers, Authorization: `Bearer ${bearer}` }) };
      const exchange = new Exchange(this.transport);
      let error: MemrepoError;
      try {
        const response = await exchange.start(path, init);
        const bytes = response.ok && options.stream ? new Uint8Array() : await exchange.bytes(response);
        // If an earlier attempt may have deleted the resource, a 404 counts as success.
        if (inDoubt && method === "DELETE" && response.status === 404) {
          return { response: new Response(null, { status: 204 }), bytes, exchange };
        }
        if (response.ok) return { response, bytes, exchange };
        error = errorIn(response, jsonObject(bytes));
      } catch (failure) {
        if (!(failure instanceof MemrepoError)) throw failure;
        error = failure;
      }
      const didNothing = error.status === undefined ? exchange.neverSent : error.status < 500;
      inDoubt ||= method !== "GET" && !didNothing;
      error.maybeApplied = inDoubt;
      if (error.code === "token_expired" && mayRenew) {
        mayRenew = false;
        await this.credential.renew(bearer).catch((refusal) => {
          // Other requests share this refusal, and may differ in what they have applied.
          throw refusal instanceof MemrepoError ? copyOf(refusal, { maybeApplied: inDoubt }) : refusal;
        });
      } else if (isTransient(error) && (repeatable || didNothing)) {
        await backoff.waitOrThrow(error);
      } else {
        throw error;
      }
    }
  }
}

export function isTransient(error: MemrepoError): boolean {
  return error.code === "unreachable" || TRANSIENT_STATUSES.includes(error.status ?? 0);
}

function encode({ body, headers }: SendOptions): { body?: BodyInit; headers: Record<string, string> } {
  if (body === undefined) return { headers: { ...headers } };
  const isBinary = ArrayBuffer.isView(body);
  return {
    body: isBinary ? (body as BodyInit) : JSON.stringify(body),
    headers: { "Content-Type": isBinary ? "application/octet-stream" : "application/json", ...headers },
  };
}

function checked(headers: Record<string, string>): Record<string, string> {
  for (const [name, value] of Object.entries(headers)) {
    // `fetch` would refuse the value too, but its error would quote the credential.
    if (!HEADER_VALUE.test(value)) {
      throw new MemrepoError("invalid", `The value for ${name} must be one line of ASCII. Check it.`);
    }
  }
  return headers;
}

/** Return what a successful response holds: nothing, the bytes of a download, or a JSON object. */
export function decode({ response, bytes }: Received): unknown {
  if (response.status === 204) return undefined;
  if (/^application\/(zip|x-git-bundle)/.test(response.headers.get("Content-Type") ?? "")) return bytes;
  const value = jsonObject(bytes);
  if (!value) throw badAnswer("JSON");
  return value;
}
