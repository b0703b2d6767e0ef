/** A drive by its id. Its calls beyond reading and saving need the platform key. */

import type { Connection } from "./connection.js";
import { keyed, Notes } from "./notes.js";
import type { Body, ListQuery, Query, Result, Schemas } from "./routes.js";
import { poll } from "./waiting.js";

type Dream = Schemas["Dream"];
type Erase = "POST /v1/drives/{drive}/erase";

const SLOW_TIMEOUT_MS = 300_000;

/** Return the connection with a long timeout, for requests whose time grows with a drive's size. */
export function slow(connection: Connection): Connection {
  return connection.with({ timeoutMs: Math.max(connection.transport.timeoutMs, SLOW_TIMEOUT_MS) });
}

/** A user's or a team's notes. Get one from `Memrepo.drive` or `Session.mount`. */
export class Drive extends Notes {
  constructor(
    connection: Connection,
    readonly id: string,
  ) {
    super(connection);
  }

  protected get params() {
    return { drive: this.id };
  }

  /** Undo one commit, and keep what came after it. The card's `revert` says what was undone and what stayed. */
  revert(revision: string, options: { idempotencyKey?: string } = {}): Promise<Schemas["Card"]> {
    const request = { params: this.params, body: { revision }, ...keyed(options.idempotencyKey) };
    return this.connection.request("POST /v1/drives/{drive}/revert", request);
  }

  /** Put a note from `archive/` back in its place and in the index. */
  restoreNote(path: string, options: { idempotencyKey?: string } = {}): Promise<Schemas["Card"]> {
    const request = { params: this.params, body: { path }, ...keyed(options.idempotencyKey) };
    return this.connection.request("POST /v1/drives/{drive}/restore", request);
  }

  /** Keep the versions of an open conflict that have these ids, and forget the others. */
  settle(conflict: string, keep: string[], options: { idempotencyKey?: string } = {}): Promise<Schemas["Card"]> {
    const request = { params: { ...this.params, conflict }, body: { keep }, ...keyed(options.idempotencyKey) };
    return this.connection.request("POST /v1/drives/{drive}/conflicts/{conflict}/settle", request);
  }

  /** Return the drive with its history as a git bundle. */
  export(): Promise<Uint8Array> {
    return slow(this.connection).request("GET /v1/drives/{drive}/export", { params: this.params });
  }

  /** Merge in a git bundle or a zip. */
  importNotes(archive: Uint8Array, query: Query<"POST /v1/drives/{drive}/import"> = {}): Promise<Schemas["Imported"]> {
    const request = { params: this.params, query, body: archive, repeatable: true };
    return slow(this.connection).request("POST /v1/drives/{drive}/import", request);
  }

  /** Remove something from the notes and from all history, transcripts and dreams. `dry_run` only previews it. */
  erase(body: Body<Erase>): Promise<Result<Erase>> {
    return slow(this.connection).request("POST /v1/drives/{drive}/erase", {
      params: this.params,
      body,
      repeatable: true,
    });
  }

  /** Queue a dream. With `review`, its plan is held until it is approved. */
  startDream(body: Schemas["DreamNow"] = {}): Promise<Dream> {
    return this.connection.request("POST /v1/drives/{drive}/dreams", { params: this.params, body });
  }

  /** Return a dream. If it is queued or running, wait up to `waitMs` for it to finish. */
  async getDream(dream: string, { waitMs = 0 } = {}): Promise<Dream> {
    const params = { ...this.params, dream };
    const read = () => this.connection.request("GET /v1/drives/{drive}/dreams/{dream}", { params });
    return poll(await read(), read, waitMs, this.connection.transport.signal);
  }

  /** Yield the recent dreams, newest first. */
  dreams(query: ListQuery<"GET /v1/drives/{drive}/dreams"> = {}): AsyncGenerator<Dream, void> {
    return this.connection.list("GET /v1/drives/{drive}/dreams", "dreams", { params: this.params, query });
  }

  /** Return when the next dream is due, or why none is. */
  async dreamSchedule(): Promise<Pick<Schemas["Dreams"], "next_at" | "waiting_for">> {
    const request = { params: this.params, query: { limit: 1 } };
    const { next_at, waiting_for } = await this.connection.request("GET /v1/drives/{drive}/dreams", request);
    return { next_at, waiting_for };
  }

  /** Apply a held dream. With `actions`, apply only those with these numbers, and discard the rest. */
  approveDream(dream: string, body: Schemas["ChosenActions"] = {}): Promise<Dream> {
    const request = { params: { ...this.params, dream }, body, repeatable: true };
    return this.connection.request("POST /v1/drives/{drive}/dreams/{dream}/approve", request);
  }

  /** Drop a held dream without applying it. */
  discardDream(dream: string): Promise<Dream> {
    return this.#decide(dream, "discard");
  }

  /** Revert an applied dream. Its `card.reverted` then says how much was undone, and what stayed. */
  undoDream(dream: string): Promise<Dream> {
    return this.#decide(dream, "undo");
  }

  #decide(dream: string, decision: "discard" | "undo"): Promise<Dream> {
    const request = { params: { ...this.params, dream }, repeatable: true };
    return this.connection.request(`POST /v1/drives/{drive}/dreams/{dream}/${decision}`, request);
  }
}
