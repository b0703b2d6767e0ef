/** An open session. It reads and saves with the session's token, so the server enforces its access. */

/// <reference lib="esnext.disposable" preserve="true" />

import type { Memrepo } from "./client.js";
import { Connection, Credential } from "./connection.js";
import { Drive } from "./drive.js";
import { wellFormed } from "./encoding.js";
import { MemrepoError } from "./errors.js";
import type { Transport } from "./exchange.js";
import { Notes } from "./notes.js";
import type { Schemas } from "./routes.js";
import { callTool, listTools, type MemoryTool, type ToolResult } from "./tools.js";
import type { TranscriptOptions } from "./transcript.js";

/** What opening a session takes. `origin` is `user` if a person asked, and otherwise `automation`. */
export type SessionOptions = Omit<Schemas["OpenSession"], "token_only">;
export type RecallOptions = Omit<Schemas["RecallQuery"], "query">;

type Mount = Schemas["Mount"] | Schemas["GuestMount"];
type Access = Schemas["Opened"]["access"];

/** Get one from `Memrepo.openSession`. Declared with `await using`, it ends when its block does. */
export class Session extends Notes implements AsyncDisposable {
  readonly id: string;
  /** False where memory is off. Then `prompt` is empty, and reads and saves throw `memory_off`. */
  readonly enabled: boolean;
  readonly reason: Schemas["Opened"]["reason"];
  readonly drive: string | null;
  instructions: string;
  context: string;
  project: Schemas["Project"] | null;
  recalled: Schemas["RecalledEntry"][];
  mounts: Mount[];
  readonly #client: Memrepo;
  readonly #options: SessionOptions;
  readonly #opened: Schemas["Opened"];

  constructor(client: Memrepo, transport: Transport, options: SessionOptions, opened: Schemas["Opened"]) {
    super(new Connection(transport, new Credential(opened.token ?? "", () => this.#newToken())));
    this.#client = client;
    this.#options = options;
    this.#opened = opened;
    this.id = opened.session;
    this.enabled = opened.enabled;
    this.reason = opened.reason;
    this.drive = opened.drive ?? null;
    this.instructions = opened.instructions ?? "";
    this.context = opened.context ?? "";
    this.project = opened.project ?? null;
    this.recalled = opened.recalled;
    this.mounts = opened.mounts;
  }

  /** The server's whole response to the opening. */
  get opened(): Schemas["Opened"] {
    return this.#opened;
  }

  get token(): string | null {
    return this.connection.credential.value || null;
  }

  /** The instructions and each drive's context, for the system prompt. It is empty without memory. */
  get prompt(): string {
    if (!this.instructions) return "";
    const parts = [this.instructions, `From memory, beginning with MEMORY.md:\n\n${this.context}`];
    for (const mount of this.mounts) {
      if ("instructions" in mount && mount.instructions) parts.push(mount.instructions);
      if (mount.context === null) continue;
      parts.push(
        `From the shared drive ${JSON.stringify(mount.name)}, beginning with its MEMORY.md:\n\n${mount.context}`,
      );
    }
    return parts.join("\n");
  }

  /** The variables that let a client, the command and git act as this session in a sandbox. */
  get environment(): Record<string, string> {
    const { id, drive, token } = this;
    if (!(token && drive)) return {};
    return { MEMREPO_URL: this.#client.url, MEMREPO_SESSION: id, MEMREPO_DRIVE: drive, MEMREPO_TOKEN: token };
  }

  protected get params() {
    if (this.drive === null) throw memoryOff(this.reason);
    return { drive: this.drive };
  }

  /** Return the team's or guest's drive with this name. Its calls use the session's token. */
  mount(name: string): Drive {
    const mount = this.mounts.find((mount) => mount.name === name);
    if (mount) return new Drive(this.connection, mount.drive);
    if (!this.enabled) throw memoryOff(this.reason);
    throw new MemrepoError("not_found", "The session has no mount of this name. Take one from its `mounts`.");
  }

  /** Return the entries that are relevant to the query and new to the session. Without memory, none are. */
  async recall(query: string, options: RecallOptions = {}): Promise<Schemas["Recalled"]> {
    return this.enabled ? recall(this.connection, this.id, query, options) : { context: "", entries: [] };
  }

  /** Return the memory tools to offer a model, for `callTool` to run. Without memory there are none. */
  async tools(): Promise<MemoryTool[]> {
    return this.enabled ? listTools(this.connection) : [];
  }

  /** Run a memory tool with the arguments that a model gave. */
  async callTool(name: string, input: unknown): Promise<ToolResult> {
    if (!this.enabled) throw memoryOff(this.reason);
    return callTool(this.connection, name, input);
  }

  /** Send the transcript for dreaming, as `Memrepo.addMessages` does. If memory is off, send nothing. */
  async addMessages(messages: Iterable<object>, options: TranscriptOptions = {}): Promise<Schemas["Accepted"]> {
    if (!this.enabled) return { accepted: 0, dropped: [...messages].length };
    return this.#client.addMessages(this.id, messages, options);
  }

  /** Change what the session and its children may do. */
  async setAccess(access: Access): Promise<void> {
    await this.#client.setAccess(this.id, access);
  }

  /**
   * Move the session to another project, or to none, and update `prompt`.
   *
   * Send the messages so far before this call, or give each its `at`, so that they stay with the earlier project.
   */
  async setProject(project: string | null): Promise<void> {
    const { interface: way, checkout_path } = this.#options;
    const changed = await this.#client.setProject(this.id, project, { interface: way, checkout_path });
    // The response lists no mounts while the session has no access, but the session still has them.
    const closed = this.mounts.map((mount) => ({ ...mount, context: null, project: null }));
    this.mounts = changed.context == null ? closed : changed.mounts;
    this.project = changed.project ?? null;
    this.recalled = [];
    this.instructions = changed.instructions ?? "";
    this.context = changed.context ?? "";
  }

  /** Mount the drive of a user who has joined and chosen to share it, and add its context to `prompt`. */
  async addGuest(user: string, { access }: { access: Access }): Promise<Schemas["GuestMount"]> {
    const way = this.#options.interface ?? (this.#options.checkout_path ? "git" : null);
    const guest = await this.#client.addGuest(this.id, user, { access, interface: way });
    this.mounts = [...this.mounts.filter((mount) => mount.drive !== guest.drive), guest];
    return guest;
  }

  /** Unmount a guest's drive. */
  async removeGuest(user: string): Promise<void> {
    const { drive } = await this.#client.getUser(this.#options.org, user);
    await this.#client.removeGuest(this.id, user);
    this.mounts = this.mounts.filter((mount) => mount.drive !== drive);
  }

  /** Yield a card for each change that the session and its children made, newest first. */
  async *cards(): AsyncGenerator<Schemas["Card"], void> {
    if (this.enabled) yield* this.#client.cards(this.id);
  }

  /** End the session. Its token stops working within a second. */
  end(): Promise<void> {
    return this.#client.endSession(this.id);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.end().catch((error) => {
      if (error?.code !== "not_found") throw error;
    });
  }

  /** Resume the session with the client's credential, and return a new token. */
  async #newToken(): Promise<string> {
    // Check first that the session exists: resuming a deleted one would open a new one.
    await this.#client.getSession(this.id);
    // Leave out `access` and `project`: sending them again would undo any change made since.
    const { org, user, origin, external_id } = this.#options;
    const body = { org, user, origin, external_id, token_only: true };
    const { token, reason } = await this.#client.request("POST /v1/sessions", { body, repeatable: true });
    if (!token) throw memoryOff(reason);
    return token;
  }
}

export function recall(connection: Connection, session: string, query: string, options: RecallOptions) {
  const request = { params: { session }, body: { ...options, query: wellFormed(query) }, repeatable: true };
  return connection.request("POST /v1/sessions/{session}/recall", request);
}

function memoryOff(reason: Schemas["Opened"]["reason"]): MemrepoError {
  const error = new MemrepoError("memory_off", `Memory is off for this session (${reason}). Go on without it.`);
  return Object.assign(error, { reason });
}
