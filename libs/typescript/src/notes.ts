/** The calls that read and save notes, which sessions and drives both have. */

import type { Connection } from "./connection.js";
import { fromBase64, toBase64 } from "./encoding.js";
import type { ListQuery, Query, Schemas } from "./routes.js";

type Card = Schemas["Card"];

/** One change of a save, such as `{ op: "remember", text }`. */
export type Change = Schemas["ChangeSet"]["changes"][number];

export interface SaveOptions extends Omit<Schemas["ChangeSet"], "changes"> {
  /** Random by default. Pass one if you retry the call yourself. */
  idempotencyKey?: string;
}

/** The options of a save with one change: the save's own, and the change's fields that are not arguments. */
type Options<Op, Arguments extends string> = SaveOptions & Omit<Extract<Change, { op: Op }>, "op" | Arguments>;

interface AtRevision {
  /** The newest by default. */
  revision?: string | null;
}

/** Return the options that make a request safe to retry. */
export function keyed(key: string = crypto.randomUUID()) {
  return { headers: { "Idempotency-Key": key }, repeatable: true };
}

export abstract class Notes {
  constructor(protected readonly connection: Connection) {}

  /** The drive, as the parameter of a route. */
  protected abstract get params(): { drive: string };

  /** Return every file's path and size, all from one revision. */
  async files(query: AtRevision = {}): Promise<Omit<Schemas["FileList"], "next">> {
    const pages: Schemas["FileList"][] = [];
    for await (const page of this.connection.pages("GET /v1/drives/{drive}/files", { params: this.params, query })) {
      pages.push(page);
    }
    return { revision: (pages[0] as Schemas["FileList"]).revision, files: pages.flatMap((page) => page.files) };
  }

  /** Return a file with its entries. Pass its `revision` as `base` when you write the file back. */
  async read(path = "MEMORY.md", query: AtRevision = {}): Promise<Schemas["FileContent"]> {
    return this.connection.request("GET /v1/drives/{drive}/files/{path}", { params: { ...this.params, path }, query });
  }

  /** Return a file's exact bytes. */
  async readBytes(path: string, query: AtRevision = {}): Promise<Uint8Array> {
    const { content, encoding } = await this.read(path, query);
    return encoding === "base64" ? fromBase64(content) : new TextEncoder().encode(content);
  }

  /** Find entries and other lines, best first. `path` is a prefix, and `project` an id or `*` for all. */
  async search(q: string, options: Omit<Query<"GET /v1/drives/{drive}/search">, "q"> = {}): Promise<Schemas["Hits"]> {
    return this.connection.request("GET /v1/drives/{drive}/search", { params: this.params, query: { ...options, q } });
  }

  /** Return the projects that have a note. */
  async projects(): Promise<Schemas["ListedProject"][]> {
    return (await this.connection.request("GET /v1/drives/{drive}/projects", { params: this.params })).projects;
  }

  /** Return the open conflicts: entries that all stand, though they may not all be true. */
  async conflicts(): Promise<Schemas["OpenConflict"][]> {
    return (await this.connection.request("GET /v1/drives/{drive}/conflicts", { params: this.params })).conflicts;
  }

  /** Yield a card for each commit, newest first. */
  async *history(query: ListQuery<"GET /v1/drives/{drive}/history"> = {}): AsyncGenerator<Card, void> {
    yield* this.connection.list("GET /v1/drives/{drive}/history", "cards", { params: this.params, query });
  }

  /** Commit all of the changes, or none. */
  async save(changes: Change[], { idempotencyKey, ...options }: SaveOptions = {}): Promise<Card> {
    const request = { params: this.params, body: { ...options, changes }, ...keyed(idempotencyKey) };
    return this.connection.request("POST /v1/drives/{drive}/changes", request);
  }

  /** Add an entry to the note at `path`, or else to the project's note, or else to MEMORY.md. */
  remember(text: string, options: Options<"remember", "text"> = {}): Promise<Card> {
    return this.#saveOne({ op: "remember", text }, options);
  }

  /** Replace the text of the entry with this id. */
  revise(entry: string, text: string, options: Options<"revise", "entry" | "text"> = {}): Promise<Card> {
    return this.#saveOne({ op: "revise", entry, text }, options);
  }

  /** Remove the entry with this id. */
  forget(entry: string, options: Options<"forget", "entry"> = {}): Promise<Card> {
    return this.#saveOne({ op: "forget", entry }, options);
  }

  /** Store a whole file, merged with what others saved since `base`. Without `base`, the file must be new. */
  write(
    path: string,
    content: string | Uint8Array,
    options: Options<"write", "path" | "content" | "encoding"> = {},
  ): Promise<Card> {
    const file =
      typeof content === "string" ? { content } : { content: toBase64(content), encoding: "base64" as const };
    return this.#saveOne({ op: "write", path, ...file }, options);
  }

  /** Move a file, and update the links to it. */
  move(path: string, to: string, options: Options<"move", "path" | "to"> = {}): Promise<Card> {
    return this.#saveOne({ op: "move", path, to }, options);
  }

  /** Delete a file. */
  delete(path: string, options: Options<"delete", "path"> = {}): Promise<Card> {
    return this.#saveOne({ op: "delete", path }, options);
  }

  #saveOne(change: Change, { base, message, project, idempotencyKey, ...fields }: SaveOptions): Promise<Card> {
    return this.save([{ ...fields, ...change }], { base, message, project, idempotencyKey });
  }
}
