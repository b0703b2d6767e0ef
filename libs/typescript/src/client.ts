/** The client's entry point, with a method for each route that is not about one drive. */

import { Connection, Credential, decode, type RequestOptions } from "./connection.js";
import { Drive, slow } from "./drive.js";
import { wellFormed } from "./encoding.js";
import { findCredential, findUrl, setting } from "./environment.js";
import { badAnswer, MemrepoError } from "./errors.js";
import { currentPosition, type EventOptions, type StreamedEvent, watch } from "./events.js";
import type { Transport } from "./exchange.js";
import type { Body, ListQuery, Query, Result, Route, Schemas } from "./routes.js";
import { type RecallOptions, recall, Session, type SessionOptions } from "./session.js";
import { sendTranscript, type TranscriptOptions } from "./transcript.js";
import { poll } from "./waiting.js";

export interface MemrepoOptions extends Partial<Transport> {
  /** A platform key or a session token. If this option is left out, MEMREPO_TOKEN or else MEMREPO_API_KEY. */
  credential?: string | null;
}

type Listing<Item extends keyof Schemas> = AsyncGenerator<Schemas[Item], void>;
type PageSize = { limit?: number };

/** A client for one memrepo server. It holds no connection of its own, so there is nothing to close. */
export class Memrepo {
  readonly url: string;
  readonly #api: Connection;

  constructor(options: MemrepoOptions = {}) {
    const { timeoutMs = 60_000, retryMs = 30_000, fetch, signal } = options;
    if (typeof options !== "object" || !(timeoutMs > 0 && retryMs >= 0)) {
      throw new MemrepoError("not_configured", "Pass an object, with `timeoutMs` above 0 and `retryMs` at least 0.");
    }
    this.url = findUrl(options.url);
    const transport = { url: this.url, timeoutMs, retryMs, fetch, signal };
    this.#api = new Connection(transport, new Credential(findCredential(options)));
  }

  /** Return a client like this one with other options, such as a `signal`. Its sessions and drives have them too. */
  withOptions(options: Omit<MemrepoOptions, "url">): Memrepo {
    const credential = "credential" in options ? options.credential : this.#api.credential.value;
    return new Memrepo({ ...this.#api.with(options).transport, credential });
  }

  /** Call any route, with its types and the usual retries: `request("GET /v1/orgs/{org}", { params: { org } })`. */
  request<R extends Route>(route: R, options: RequestOptions<R>): Promise<Result<R>> {
    return this.#api.request(route, options);
  }

  /** Return the drive with this id, which defaults to MEMREPO_DRIVE. No request is sent. */
  drive(...given: [drive?: string | null]): Drive {
    const drive = given.length ? given[0] : setting("DRIVE");
    if (drive) return new Drive(this.#api, drive);
    throw new MemrepoError("not_configured", "No drive is named. Give the session's `drive`, or set MEMREPO_DRIVE.");
  }

  // Sessions. The calls that take an id serve a backend that keeps no `Session` between its requests.

  /** Open a session, or resume the one with the same `external_id`. */
  async openSession(options: SessionOptions): Promise<Session> {
    // An external id makes the request safe to retry, and lets the session renew an expired token.
    const external_id = options.external_id ?? crypto.randomUUID();
    const body = { ...options, external_id, task: options.task && wellFormed(options.task) };
    const opened = await this.#api.request("POST /v1/sessions", { body, repeatable: true });
    if (typeof opened?.session !== "string") throw badAnswer("session");
    return new Session(this, this.#api.transport, body, opened);
  }

  /** Return a session's state, with its effective access. */
  getSession(session: string): Promise<Schemas["SessionState"]> {
    return this.#api.request("GET /v1/sessions/{session}", { params: { session } });
  }

  /** Change what a session and its children may do. */
  setAccess(session: string, access: Schemas["Opened"]["access"]): Promise<Schemas["SessionState"]> {
    return this.#api.request("PATCH /v1/sessions/{session}", { params: { session }, body: { access } });
  }

  /** Move a session to another project, or to none. The response has the new context and instructions. */
  setProject(
    session: string,
    project: string | null,
    options: Pick<SessionOptions, "interface" | "checkout_path"> = {},
  ): Promise<Schemas["ChangedSession"]> {
    return this.#api.request("PATCH /v1/sessions/{session}", { params: { session }, body: { ...options, project } });
  }

  /** Return the entries that are relevant to the query, and that the session has not been given yet. */
  recall(session: string, query: string, options: RecallOptions = {}): Promise<Schemas["Recalled"]> {
    return recall(this.#api, session, query, options);
  }

  /**
   * Send a transcript of any length for dreaming, and return how many of its messages were new.
   *
   * Pass the messages as your framework has them. Give each an `id` if a later call may send it again, and an `at` if
   * you know when it was said.
   */
  addMessages(
    session: string,
    messages: Iterable<object>,
    options: TranscriptOptions = {},
  ): Promise<Schemas["Accepted"]> {
    return sendTranscript(this.#api, session, messages, options);
  }

  /** Yield a card for each change that a session and its children made, newest first. */
  cards(session: string, query: PageSize = {}): Listing<"Card"> {
    return this.#api.list("GET /v1/sessions/{session}/cards", "cards", { params: { session }, query });
  }

  /** Return a session's whole transcript, with what the dreams made of each message and why. */
  async sessionMessages(session: string, { limit = 1000 }: PageSize = {}): Promise<Schemas["ExplainedMessages"]> {
    const messages: Schemas["ExplainedMessage"][] = [];
    for (let cursor: string | undefined; ; ) {
      const query = { limit, cursor };
      const page = await this.#api.request("GET /v1/sessions/{session}/messages", { params: { session }, query });
      messages.push(...page.messages);
      if (!page.next) return { ...page, messages };
      cursor = page.next;
    }
  }

  /** Return the entries that a session was given and how, and the requests that it was refused. */
  sessionActivity(session: string): Promise<Schemas["SessionActivity"]> {
    return this.#api.request("GET /v1/sessions/{session}/activity", { params: { session } });
  }

  /** Return the teams' and guests' drives that a session may use now. */
  async mounts(session: string): Promise<Schemas["Mount"][]> {
    return (await this.#api.request("GET /v1/sessions/{session}/mounts", { params: { session } })).mounts;
  }

  /** Mount the drive of a user who has joined the session and chosen to share it, or change its access. */
  addGuest(session: string, user: string, body: Schemas["Guest"]): Promise<Schemas["GuestMount"]> {
    return this.#api.request("PUT /v1/sessions/{session}/guests/{user}", { params: { session, user }, body });
  }

  /** Unmount a guest's drive. */
  removeGuest(session: string, user: string): Promise<void> {
    return this.#api.request("DELETE /v1/sessions/{session}/guests/{user}", { params: { session, user } });
  }

  /** End a session and its children. */
  endSession(session: string): Promise<void> {
    return this.#api.request("POST /v1/sessions/{session}/end", { params: { session }, repeatable: true });
  }

  /** End a session and remove its transcript. The entries that it saved stay. */
  deleteSession(session: string): Promise<void> {
    return this.#api.request("DELETE /v1/sessions/{session}", { params: { session } });
  }

  // Enterprises, organizations and users.

  /** Return an enterprise's mode. */
  getEnterprise(enterprise: string): Promise<Schemas["Enterprise"]> {
    return this.#api.request("GET /v1/enterprises/{enterprise}", { params: { enterprise } });
  }

  /** Set an enterprise's mode. `always_on` and `always_off` lock the switches of its organizations. */
  setEnterprise(enterprise: string, body: Schemas["EnterprisePatch"]): Promise<Schemas["Enterprise"]> {
    return this.#api.request("PATCH /v1/enterprises/{enterprise}", { params: { enterprise }, body });
  }

  /** Yield the organizations that the key reaches, or those of one enterprise. */
  orgs(enterprise?: string, query: PageSize = {}): Listing<"Org"> {
    return enterprise === undefined
      ? this.#api.list("GET /v1/orgs", "orgs", { query })
      : this.#api.list("GET /v1/enterprises/{enterprise}/orgs", "orgs", { params: { enterprise }, query });
  }

  /** Return the operator's models, whose names an organization's `dreaming` takes as its `model`. */
  models(): Promise<Schemas["Models"]> {
    return this.#api.request("GET /v1/models", {});
  }

  /** Return an organization's settings, and its switch with its enterprise's mode applied. */
  getOrg(org: string): Promise<Result<"GET /v1/orgs/{org}">> {
    return this.#api.request("GET /v1/orgs/{org}", { params: { org } });
  }

  /** Change what is given of an organization's switch, enterprise and settings. Null clears a setting. */
  setOrg(org: string, body: Body<"PATCH /v1/orgs/{org}">): Promise<Result<"PATCH /v1/orgs/{org}">> {
    return this.#api.request("PATCH /v1/orgs/{org}", { params: { org }, body });
  }

  /** Start deleting an organization with all of its users, and wait up to `waitMs` for that to finish. */
  async deleteOrg(org: string, { waitMs = 0 } = {}): Promise<Schemas["OrgDeletion"]> {
    const received = await this.#api.send("DELETE /v1/orgs/{org}", { params: { org } });
    // Use only the last part of Location, so that the key is never sent to another host.
    const deletion = received.response.headers.get("Location")?.split("/").at(-1) ?? "";
    const read = () => this.#api.request("GET /v1/deletions/{deletion}", { params: { deletion } });
    return poll(decode(received) as Schemas["OrgDeletion"], read, waitMs, this.#api.transport.signal);
  }

  /** Return the organization's usage for each day in UTC, with both ends included. By default it is 30 days. */
  usage(org: string, query: Query<"GET /v1/orgs/{org}/usage"> = {}): Promise<Result<"GET /v1/orgs/{org}/usage">> {
    return this.#api.request("GET /v1/orgs/{org}/usage", { params: { org }, query });
  }

  /** Yield the entries of the organization's audit log, newest first. */
  audit(org: string, query: ListQuery<"GET /v1/orgs/{org}/audit"> = {}): Listing<"AuditEntry"> {
    return this.#api.list("GET /v1/orgs/{org}/audit", "entries", { params: { org }, query });
  }

  /** Yield the organization's users who have a drive. */
  users(org: string, query: PageSize = {}): Listing<"User"> {
    return this.#api.list("GET /v1/orgs/{org}/users", "users", { params: { org }, query });
  }

  /** Return a user's drive id, and whether they have memory. */
  getUser(org: string, user: string): Promise<Schemas["Member"]> {
    return this.#api.request("GET /v1/orgs/{org}/users/{user}", { params: { org, user } });
  }

  /** Set a user's own switch. */
  setUser(org: string, user: string, body: Schemas["MemberPatch"]): Promise<Schemas["Member"]> {
    return this.#api.request("PATCH /v1/orgs/{org}/users/{user}", { params: { org, user }, body });
  }

  /** Yield a user's sessions with their counts, newest first. */
  userSessions(
    org: string,
    user: string,
    query: ListQuery<"GET /v1/orgs/{org}/users/{user}/sessions"> = {},
  ): Listing<"SessionSummary"> {
    return this.#api.list("GET /v1/orgs/{org}/users/{user}/sessions", "sessions", { params: { org, user }, query });
  }

  /** Return a zip of all the data that is stored about a user. */
  exportUser(org: string, user: string): Promise<Uint8Array> {
    return slow(this.#api).request("GET /v1/orgs/{org}/users/{user}/export", { params: { org, user } });
  }

  /** Delete a user's drive, sessions, transcripts and dreams. This cannot be undone. */
  deleteUser(org: string, user: string): Promise<void> {
    return this.#api.request("DELETE /v1/orgs/{org}/users/{user}", { params: { org, user } });
  }

  /** Return a single-use URL that signs a browser in to a user's Memory page, and a token. Both last an hour. */
  createViewer(body: Schemas["NewViewer"]): Promise<Schemas["ViewerLink"]> {
    return this.#api.request("POST /v1/viewers", { body, repeatable: true });
  }

  // Teams.

  /** Yield an organization's teams, or only those that `user` is in. */
  teams(org: string, { user, ...query }: PageSize & { user?: string } = {}): Listing<"ListedTeam"> {
    return user === undefined
      ? this.#api.list("GET /v1/orgs/{org}/teams", "teams", { params: { org }, query })
      : this.#api.list("GET /v1/orgs/{org}/users/{user}/teams", "teams", { params: { org, user }, query });
  }

  /** Return a team's members and its drive id. */
  getTeam(org: string, team: string): Promise<Schemas["Team"]> {
    return this.#api.request("GET /v1/orgs/{org}/teams/{team}", { params: { org, team } });
  }

  /** Create a team, or replace all of its members. */
  setTeam(org: string, team: string, members: Schemas["TeamBody"]["members"]): Promise<Schemas["Team"]> {
    return this.#api.request("PUT /v1/orgs/{org}/teams/{team}", { params: { org, team }, body: { members } });
  }

  /** Delete a team with its drive. This cannot be undone. */
  deleteTeam(org: string, team: string): Promise<void> {
    return this.#api.request("DELETE /v1/orgs/{org}/teams/{team}", { params: { org, team } });
  }

  // Events and webhooks.

  /** Yield events forever. A stream that breaks is resumed, and no event is missed or repeated. */
  events(options: EventOptions = {}): AsyncGenerator<StreamedEvent, void> {
    return watch(this.#api, options);
  }

  /** Return the stream's current position, to pass to `events` as `after`. */
  eventPosition(): Promise<string> {
    return currentPosition(this.#api);
  }

  /** Register a URL to receive future events. Only this response includes the signing secret. */
  createWebhook(url: string, options: Omit<Schemas["NewWebhook"], "url"> = {}): Promise<Schemas["WebhookWithSecret"]> {
    return this.#api.request("POST /v1/webhooks", { body: { ...options, url } });
  }

  /** Yield the webhooks, oldest first. */
  webhooks(query: PageSize = {}): Listing<"Webhook"> {
    return this.#api.list("GET /v1/webhooks", "webhooks", { query });
  }

  /** Return a webhook, without its secret. */
  getWebhook(webhook: string): Promise<Schemas["Webhook"]> {
    return this.#api.request("GET /v1/webhooks/{webhook}", { params: { webhook } });
  }

  /** Delete a webhook, which ends its deliveries and retries. */
  deleteWebhook(webhook: string): Promise<void> {
    return this.#api.request("DELETE /v1/webhooks/{webhook}", { params: { webhook } });
  }

  /** Yield the events that could not be delivered to the webhook so far. */
  webhookFailures(webhook: string, query: PageSize = {}): Listing<"FailedDelivery"> {
    return this.#api.list("GET /v1/webhooks/{webhook}/failures", "failures", { params: { webhook }, query });
  }

  /** Retry all of the webhook's failed deliveries now. */
  retryWebhook(webhook: string): Promise<Schemas["Webhook"]> {
    return this.#api.request("POST /v1/webhooks/{webhook}/retry", { params: { webhook }, repeatable: true });
  }
}
