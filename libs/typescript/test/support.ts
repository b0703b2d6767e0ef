/** What the tests share. MEMREPO_URL names a real server, and MEMREPO_API_KEY its key. */

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import type { TestContext } from "node:test";
import { strFromU8, unzipSync } from "fflate";
import { Memrepo, MemrepoError, type Session } from "memrepo-client";

export const memrepo = new Memrepo();

/** Return a user of an organization that no other test has. */
export function someone() {
  return { org: crypto.randomUUID(), user: "ada", origin: "user" } as const;
}

export async function all<T>(items: AsyncIterable<T>): Promise<T[]> {
  const found: T[] = [];
  for await (const item of items) found.push(item);
  return found;
}

export async function texts(notes: Pick<Session, "read">, path?: string): Promise<string[]> {
  return (await notes.read(path)).entries.map((entry) => entry.text);
}

/** Return the error that the work fails with, which must have this code. */
export async function failure(code: string, work: () => unknown): Promise<MemrepoError> {
  try {
    await work();
  } catch (error) {
    assert(error instanceof MemrepoError, String(error));
    assert.equal(error.code, code, error.message);
    return error;
  }
  assert.fail(`Nothing failed with ${code}.`);
}

export interface Stored {
  role: string;
  text: string;
  at: string | null;
}

/** Return the messages that the server has stored of a user, from their export. */
export async function stored({ org, user }: { org: string; user: string }): Promise<Stored[]> {
  const files = Object.entries(unzipSync(await memrepo.exportUser(org, user)));
  return files.filter(([name]) => name.startsWith("transcripts/")).flatMap(([, data]) => JSON.parse(strFromU8(data)));
}

export function saidBy(role: string, messages: Stored[]): string[] {
  return messages.filter((message) => message.role === role && message.text).map((message) => message.text);
}

/** Start an HTTP server that lasts as long as the test, and return its URL. */
export async function listen(
  t: TestContext,
  handle: (request: IncomingMessage, body: Buffer, response: ServerResponse) => unknown,
): Promise<string> {
  const server = createServer(async (incoming, response) => handle(incoming, await buffer(incoming), response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Return the URL of a server that has stopped, so that a connection to it is refused. */
export async function stopped(): Promise<string> {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return `http://127.0.0.1:${port}`;
}

export interface Passing {
  /** Such as "POST /v1/sessions". */
  line: string;
  body: string;
  /** How many requests with this line have come, this one included. */
  count: number;
  response: ServerResponse;
  /** Send the request on to memrepo, and return its response. */
  forward(): Promise<IncomingMessage>;
}

/** Start a proxy before memrepo. A request is passed on unless `fault` returns true, which says that it dealt with it. */
export async function proxy(t: TestContext, fault: (passing: Passing) => unknown = () => false) {
  const seen: string[] = [];
  const targets: (string | undefined)[] = [];
  const url = await listen(t, async ({ method, url, headers }, body, response) => {
    const line = `${method} ${url?.split("?")[0]}`;
    seen.push(line);
    targets.push(url);
    const forward = async (): Promise<IncomingMessage> =>
      (await once(request(memrepo.url + url, { method, headers, agent: false }).end(body), "response"))[0];
    const count = seen.filter((other) => other === line).length;
    if (await fault({ line, body: body.toString(), count, response, forward })) return;
    const answer = await forward();
    response.on("close", () => answer.destroy());
    answer.pipe(response.writeHead(answer.statusCode ?? 500, answer.headers));
  });
  return { url, seen, targets, count: (end: string) => seen.filter((line) => line.endsWith(end)).length };
}

/** Let memrepo carry out the request, and hang up before its response reaches the client. */
export async function loseResponse({ forward, response }: Passing): Promise<true> {
  await buffer(await forward());
  response.destroy();
  return true;
}
