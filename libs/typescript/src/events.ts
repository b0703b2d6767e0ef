/** Reads the event stream, and verifies the events that a webhook receives. */

import { createParser } from "eventsource-parser";
import { Webhook, WebhookVerificationError } from "standardwebhooks";
import type { Connection } from "./connection.js";
import { jsonObject } from "./encoding.js";
import { badAnswer, MemrepoError } from "./errors.js";
import type { Query, Schemas } from "./routes.js";
import { Backoff } from "./waiting.js";

export type StreamedEvent = Schemas["CloudEvent"] & {
  /** Pass it as `after` to resume from here. */
  position: string;
};

export interface EventOptions extends Query<"GET /v1/events"> {
  /** The position to start after. By default the stream starts when the iteration does. */
  after?: string;
}

async function connect(connection: Connection, { after, ...query }: EventOptions) {
  const headers = after ? { "Last-Event-ID": after } : undefined;
  const { response, exchange } = await connection.send("GET /v1/events", { query, headers, stream: true });
  const position = response.headers.get("Memrepo-Position");
  if (position === null) {
    await response.body?.cancel();
    throw badAnswer("event stream");
  }
  return { response, exchange, position };
}

export async function currentPosition(connection: Connection): Promise<string> {
  const { response, position } = await connect(connection, {});
  await response.body?.cancel();
  return position;
}

/** Yield events forever. The position moves only past whole events, so one that is cut off is read again. */
export async function* watch(connection: Connection, options: EventOptions): AsyncGenerator<StreamedEvent, void> {
  let { after } = options;
  let backoff: Backoff | undefined;
  for (;;) {
    const { response, exchange, position } = await connect(connection, { ...options, after });
    after = position;
    const events: StreamedEvent[] = [];
    const parser = createParser({
      onEvent({ id = position, data }) {
        const event = jsonObject(data);
        if (!event) throw badAnswer("event stream");
        events.push({ ...(event as Schemas["CloudEvent"]), position: id });
        after = id;
      },
      onComment(comment) {
        if (comment.startsWith("at ")) after = comment.slice("at ".length);
      },
    });
    let error = new MemrepoError(
      "unreachable",
      `${connection.transport.url} keeps ending the stream. Check any proxy.`,
    );
    try {
      const decoder = new TextDecoder();
      for await (const chunk of exchange.chunks(response)) {
        parser.feed(decoder.decode(chunk, { stream: true }));
        yield* events.splice(0);
        backoff = undefined;
      }
    } catch (failure) {
      if (!(failure instanceof MemrepoError) || failure.code !== "unreachable") throw failure;
      error = failure;
    }
    backoff ??= new Backoff(connection.transport);
    await backoff.waitOrThrow(error);
  }
}

/**
 * Return the event of a webhook delivery, or throw `unauthenticated` if it is forged or over five minutes old.
 *
 * `body` is the request's body exactly as it arrived. `headers` are those of `fetch` or of `node:http`.
 */
export function verifyWebhook(
  secret: string,
  body: string | Uint8Array,
  headers: Headers | Record<string, string | string[] | undefined>,
): Schemas["CloudEvent"] {
  if (typeof body !== "string" && !ArrayBuffer.isView(body)) {
    throw new MemrepoError("invalid", "The signature is of the raw body. Pass its text or bytes, not parsed JSON.");
  }
  let webhook: Webhook;
  try {
    webhook = new Webhook(secret);
  } catch {
    throw new MemrepoError(
      "not_configured",
      "This is not a webhook's secret. Pass the one that `createWebhook` returned.",
    );
  }
  const all = Symbol.iterator in headers ? Object.fromEntries(headers as Headers) : headers;
  try {
    return webhook.verify(body, all as Record<string, string>) as Schemas["CloudEvent"];
  } catch (error) {
    if (!(error instanceof WebhookVerificationError)) throw error;
    throw new MemrepoError(
      "unauthenticated",
      `The delivery is refused: ${error.message}. Check the secret and the clock.`,
    );
  }
}
