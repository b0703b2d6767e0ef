/** Sends a transcript of any length, in batches that are safe to retry. */

import type { Connection } from "./connection.js";
import { wellFormed } from "./encoding.js";
import { copyOf, MemrepoError } from "./errors.js";
import type { Schemas } from "./routes.js";

const BATCH_BYTES = 1 << 20;
const ATTACHMENT_CHARS = 1 << 16;
const PLACE = /(?<=body\.messages\.)\d+/g;
/** The AI SDK and the OpenAI Agents SDK give the last two to many messages, which would then count as one. */
const NO_ID: unknown[] = [undefined, null, "", "FAKE_ID"];

export interface TranscriptOptions {
  /** The paths of the notes that the agent read in a checkout. */
  used?: string[];
  /** The time of the messages that have no `at` of their own. A string keeps its offset from UTC. */
  at?: Date | string;
}

/** Send the messages in order, and return how many were new and how many were dropped. */
export async function sendTranscript(
  connection: Connection,
  session: string,
  messages: Iterable<object>,
  { used = [], at }: TranscriptOptions,
): Promise<Schemas["Accepted"]> {
  const post = (body: Schemas["Messages"]) => {
    const request = { params: { session }, body, repeatable: true };
    return connection.request("POST /v1/sessions/{session}/messages", request);
  };
  let sent = 0;
  const total = { accepted: 0, dropped: 0 };
  const send = async (batch: string[]): Promise<void> => {
    try {
      const { accepted, dropped } = await post({ messages: batch.map((message) => JSON.parse(message)) });
      total.accepted += accepted;
      total.dropped += dropped;
      sent += batch.length;
    } catch (error) {
      if (!(error instanceof MemrepoError)) throw error;
      if (error.code !== "too_large" || batch.length === 1) {
        // The server names a message by its place in the batch, and the caller knows its place in the transcript.
        throw copyOf(error, { detail: error.detail.replace(PLACE, (place) => String(sent + Number(place))) });
      }
      await send(batch.slice(0, batch.length >> 1));
      await send(batch.slice(batch.length >> 1));
    }
  };
  for (const batch of batches(Array.from(messages, (message) => encode(message, at)))) await send(batch);
  if (used.length) await post({ used });
  return total;
}

/** Yield the encoded messages in batches of at most `BATCH_BYTES`, or singly if they are larger. */
function* batches(messages: string[]): Generator<string[]> {
  let batch: string[] = [];
  let size = 0;
  for (const message of messages) {
    const bytes = new TextEncoder().encode(message).length + 1;
    if (batch.length && size + bytes > BATCH_BYTES) {
      yield batch;
      [batch, size] = [[], 0];
    }
    batch.push(message);
    size += bytes;
  }
  if (batch.length) yield batch;
}

function encode(given: object, at: TranscriptOptions["at"]): string {
  // Some frameworks' messages are class instances that say how they are written as JSON.
  const message = Object(given).toJSON?.() ?? given;
  if (typeof message !== "object" || message === null || Array.isArray(message)) {
    throw new MemrepoError(
      "invalid",
      "A message is an object, such as one with a 'role' and a 'content'. Send it as one.",
    );
  }
  const named = (fields: { id?: unknown }) => ({
    ...fields,
    id: NO_ID.includes(fields.id) ? crypto.randomUUID() : fields.id,
  });
  // The id makes a batch safe to retry. LangChain's serialized forms have it, with the message, one level down.
  const inner = "content" in message || "role" in message ? undefined : ["kwargs", "data"].find((key) => message[key]);
  const withId = inner ? { ...message, [inner]: named(message[inner]) } : named(message);
  return JSON.stringify({ ...withId, at: message.at ?? at }, withoutAttachments);
}

/**
 * Empty the data of images and files, and repair broken text.
 *
 * The server keeps no attachment, but a large one would have the whole message refused, with the user's words in it.
 */
function withoutAttachments(this: Record<string, unknown>, key: string, value: unknown): unknown {
  // `value` is what `toJSON` returned, which for a Buffer is no longer binary.
  if (ArrayBuffer.isView(this[key]) || this[key] instanceof ArrayBuffer) return "";
  if (typeof value !== "string") return value;
  if (value.length < ATTACHMENT_CHARS) return wellFormed(value);
  const header = /^data:[^,\s]{0,200},/.exec(value)?.[0] ?? "";
  return /[^\w+/=-]/.test(value.slice(header.length)) ? wellFormed(value) : header;
}
