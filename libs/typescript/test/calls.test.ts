/** Each method reaches its route on a real server. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";
import { strToU8, unzipSync, zipSync } from "fflate";
import { Memrepo, type paths, type Session } from "memrepo-client";
import { all, failure, memrepo, proxy, someone, texts } from "./support.js";

test("the generated types need no optional field, and take bytes for an import", async () => {
  type Post<Path extends keyof paths> = paths[Path] extends { post: { requestBody: { content: infer C } } } ? C : never;
  const opening: Post<"/v1/sessions">["application/json"] = { ...someone(), project: "web" };
  const save: Post<"/v1/drives/{drive}/changes">["application/json"] = {
    changes: [{ op: "write", path: "a.md", content: "- One\n" }],
  };
  const zip = zipSync({ "b.md": strToU8("- Two\n") });
  const archive: Post<"/v1/drives/{drive}/import">["application/zip"] = zip;

  const { drive } = await memrepo.request("POST /v1/sessions", { body: opening });
  assert(drive);
  await memrepo.request("POST /v1/drives/{drive}/changes", { params: { drive }, body: save });
  await memrepo.request("POST /v1/drives/{drive}/import", { params: { drive }, body: archive as Uint8Array });
  assert.deepEqual(await texts(memrepo.drive(drive), "a.md"), ["One"]);
  assert.deepEqual(await texts(memrepo.drive(drive), "b.md"), ["Two"]);
  // @ts-expect-error The types refuse what the server does.
  await failure("invalid", () => memrepo.openSession({ org: "acme", user: "ada" }));
  // @ts-expect-error A route's parameters are required.
  await failure("invalid", () => memrepo.request("GET /v1/orgs/{org}", {}));
});

test("notes are saved, read, found and removed", async () => {
  await using session = await memrepo.openSession(someone());
  const card = await session.remember("Uses npm", { path: "tools", section: "Packages", message: "Learn a tool" });
  assert.equal(card.summary, "Learn a tool");
  const [hit] = (await session.search("npm", { limit: 1 })).hits;
  assert.deepEqual([hit.path, hit.section], ["tools.md", "Packages"]);
  await session.revise(hit.id as string, "Uses bun");
  await session.move("tools.md", "work/a #1 %2F.md");
  const file = await session.read("work/a #1 %2F.md");
  assert.equal(file.entries[0].text, "Uses bun");
  assert.match((await session.read("tools.md", { revision: card.revision })).content, /Uses npm/);
  await session.forget(file.entries[0].id);
  await session.write(file.path, `${file.content}- Uses git\n`, { base: file.revision });
  assert.deepEqual(await texts(session, file.path), ["Uses git"]);
  await session.delete(file.path);
  await failure("not_found", () => session.read(file.path));

  const bytes = Uint8Array.from({ length: 200_000 }, (_, index) => index % 256);
  await session.write("logo.png", bytes);
  assert.deepEqual(await session.readBytes("logo.png"), bytes);
  await session.write("ü.md", "- Grüße 😀\n");
  assert.deepEqual(await session.readBytes("ü.md"), strToU8("- Grüße 😀\n"));
});

test("a listing follows its cursor, and fetches only the pages that are read", async (t) => {
  const { url, count } = await proxy(t);
  const session = await new Memrepo({ url }).openSession(someone());
  for (const text of ["One", "Two", "Three"]) await session.remember(text, { message: text });
  await session.history({ limit: 1 }).next();
  assert.equal(count("/history"), 1);
  const summaries = (await all(session.history({ limit: 1 }))).map((card) => card.summary);
  assert.deepEqual(summaries.slice(0, 3), ["Three", "Two", "One"]);
  assert.equal((await all(session.cards())).length, 3);

  await session.write("a.md", "- One\n");
  const oneAtATime = (target: string, init: RequestInit) => {
    const paged = new URL(target);
    paged.searchParams.set("limit", "1");
    return fetch(paged, init);
  };
  const { files } = await new Memrepo({ url, fetch: oneAtATime }).drive(session.drive).files();
  assert.deepEqual([files.map((file) => file.path), count("/files")], [["MEMORY.md", "a.md"], 2]);
});

test("any text is an id, and none reaches another route", async () => {
  const { org } = someone();
  for (const user of ["a/b", "a%2Fb", "a b+c?#", "%2e%2e", "ада😀"]) {
    const session = await memrepo.openSession({ org, user, origin: "user" });
    assert.equal((await memrepo.getUser(org, user)).drive, session.drive);
  }
  for (const user of ["", ".", "..", "\ud83d", undefined as never]) {
    assert.equal((await failure("invalid", () => memrepo.deleteUser(org, user))).status, undefined);
  }
  await failure("invalid", () => memrepo.drive("d").read("a/../../export"));
});

test("a session recalls, changes its project and access, and ends with its block", async () => {
  const ada = someone();
  let id: string;
  {
    await using web = await memrepo.openSession({ ...ada, project: "web", interface: "mcp" });
    id = web.id;
    await web.remember("Installs packages with bun");
    await web.remember("A team lunch must have a vegan dish", { path: "food" });
    assert.deepEqual((await web.projects())[0].id, "web");
  }
  assert.equal((await memrepo.getSession(id)).ended, true);

  await using session = await memrepo.openSession({ ...ada, interface: "mcp", task: "Cut off \ud83d" });
  assert.doesNotMatch(session.prompt, /with bun/);
  assert.match((await session.recall("Book the team lunch \ud83d")).context, /vegan/);
  assert.equal((await memrepo.recall(session.id, "Book the team lunch")).context, "");
  await session.setProject("web");
  assert.match(session.prompt, /memory_remember.*with bun/s);
  await session.setAccess("read");
  await failure("forbidden", () => session.remember("No"));
  await memrepo.deleteSession(session.id);
  await failure("not_found", () => memrepo.getSession(session.id));
});

test("a session lists and runs the agent's tools", async () => {
  const session = await memrepo.openSession(someone());
  const remember = (await session.tools()).find((tool) => tool.name === "memory_remember");
  assert.deepEqual(remember?.inputSchema.required, ["text"]);
  assert.equal((await session.callTool("memory_remember", { text: "Uses bun" })).isError, false);
  assert.deepEqual(await texts(session), ["Uses bun"]);
  const refusal = await session.callTool("memory_read", { path: "missing.md" });
  assert(refusal.isError && refusal.text.startsWith("Error (not_found)"));
  await failure("invalid", () => session.callTool("memory_juggle", {}));
});

test("where memory is off, a session is empty and sends nothing", async (t) => {
  const ada = someone();
  await memrepo.setUser(ada.org, ada.user, { personal: false });
  const { url, seen } = await proxy(t);
  const session = await new Memrepo({ url }).openSession(ada);
  assert.deepEqual([session.enabled, session.prompt, session.environment, session.token], [false, "", {}, null]);
  assert.deepEqual(await session.addMessages([{ role: "user", content: "Private" }]), { accepted: 0, dropped: 1 });
  assert.deepEqual(await session.recall("Private"), { context: "", entries: [] });
  assert.deepEqual([await session.tools(), await all(session.cards())], [[], []]);
  for (const call of [() => session.remember("Private"), () => session.read(), () => session.callTool("x", {})]) {
    assert.equal((await failure("memory_off", call)).reason, "user_off");
  }
  assert.deepEqual(seen, ["POST /v1/sessions"]);
});

test("teams and guests are mounted, and are in the prompt", async () => {
  const ada = someone();
  const team = await memrepo.setTeam(ada.org, "core", { ada: "write" });
  await memrepo.drive(team.drive).remember("Deploys on Tuesdays");
  await (await memrepo.openSession({ ...ada, user: "bea" })).remember("Bea likes tea");
  const session = await memrepo.openSession({ ...ada, teams: ["core"] });
  await session.mount("core").remember("Reviews in pairs");
  await session.addGuest("bea", { access: "read" });
  assert.match(session.prompt, /shared drive "core".*Tuesdays.*shared drive "bea".*likes tea/s);
  assert.equal((await memrepo.mounts(session.id)).length, 2);
  await session.removeGuest("bea");
  assert.doesNotMatch(session.prompt, /likes tea/);
  await failure("not_found", () => session.mount("bea"));

  await memrepo.setTeam(ada.org, "other", { bea: "read" });
  assert.equal((await all(memrepo.teams(ada.org))).length, 2);
  assert.equal((await all(memrepo.teams(ada.org, { user: "ada" }))).length, 1);
  assert.deepEqual((await memrepo.getTeam(ada.org, "core")).members, { ada: "write" });
  await memrepo.deleteTeam(ada.org, "core");
  await failure("not_found", () => memrepo.getTeam(ada.org, "core"));
});

test("organizations and users are switched, listed, exported and deleted", async () => {
  const ada = someone();
  const [{ org }, enterprise] = [ada, crypto.randomUUID()];
  const session = await memrepo.openSession(ada);
  await session.remember("Uses bun");
  await (await memrepo.openSession({ ...ada, user: "bea" })).remember("Uses uv");
  assert.equal((await all(memrepo.users(org, { limit: 1 }))).length, 2);
  assert.equal((await all(memrepo.userSessions(org, "ada")))[0].session, session.id);
  const chat = await memrepo.openSession({ ...ada, external_id: "why" });
  await chat.addMessages(["One", "Two"].map((content) => ({ role: "user", content })));
  const [found, ...others] = await all(memrepo.userSessions(org, "ada", { external_id: "why" }));
  assert.deepEqual([found.session, others], [chat.id, []]);
  assert.equal((await memrepo.sessionMessages(chat.id, { limit: 1 })).messages[1].outcome, "waiting");
  assert.equal((await memrepo.sessionActivity(chat.id)).given[0].text, "Uses bun");
  assert("notes/MEMORY.md" in unzipSync(await memrepo.exportUser(org, "ada")));
  assert.equal((await memrepo.createViewer({ org, user: "ada" })).drive, session.drive);
  assert.equal((await all(memrepo.audit(org, { kind: "user.exported" }))).length, 1);
  const { days } = await memrepo.usage(org, { from: "2020-02-28", to: "2020-03-01" });
  assert.deepEqual([days.length, days[1].day, days[1].saves], [3, "2020-02-29", 0]);

  await memrepo.setOrg(org, { enterprise });
  await memrepo.setEnterprise(enterprise, { mode: "always_on" });
  assert.equal((await memrepo.getEnterprise(enterprise)).mode, "always_on");
  assert.equal((await all(memrepo.orgs(enterprise)))[0].org, org);
  await memrepo.setOrg(org, { dreaming: { guidance: "Keep decisions.", monthly_tokens: 5 } });
  await memrepo.setOrg(org, { dreaming: { monthly_tokens: null } });
  const listed = (await all(memrepo.orgs())).find((one) => one.org === org);
  assert.deepEqual(listed?.dreaming, { mode: "apply", guidance: "Keep decisions.", model: null, monthly_tokens: null });
  assert.deepEqual((await memrepo.models()).models, []);
  assert.equal((await memrepo.getOrg(org)).locked, true);
  const locked = await failure("policy_locked", () => memrepo.setOrg(org, { enabled: false }));
  assert.deepEqual([locked.status, locked.maybeApplied, locked.traceId?.length], [409, false, 32]);

  await memrepo.deleteUser(org, "bea");
  const deletion = await memrepo.deleteOrg(org, { waitMs: 60_000 });
  assert.deepEqual([deletion.status, deletion.deleted_users], ["done", 1]);
});

test("a drive is exported, imported and reverted", async () => {
  const [from, to] = await Promise.all([someone(), someone()].map((who) => memrepo.openSession(who)));
  await from.remember("Uses bun");
  const [bundle, drive] = [await memrepo.drive(from.drive).export(), memrepo.drive(to.drive)];
  await drive.importNotes(bundle, { dry_run: true });
  assert.deepEqual(await texts(drive), []);
  await drive.importNotes(bundle);
  await drive.revert((await drive.remember("Uses npm")).revision as string);
  assert.deepEqual(await texts(drive), ["Uses bun"]);
});

test("an entry, a text in any case and everything are erased, each after a preview", async () => {
  const drive = memrepo.drive((await memrepo.openSession(someone())).drive);
  for (const text of ["Uses npm", "Uses npm workspaces", "Lives in Oslo"]) await drive.remember(text);
  const steps = [
    { target: { entry: (await drive.read()).entries[0].id }, goes: ["Uses npm"], stays: 2 },
    { target: { text: "OSLO", ignore_case: true }, goes: ["Lives in Oslo"], stays: 1 },
    { target: { all: true }, goes: [], stays: 0 },
  ];
  for (const { target, goes, stays } of steps) {
    assert.deepEqual((await drive.erase({ ...target, dry_run: true })).note_lines, goes);
    assert.equal((await texts(drive)).length, stays + 1);
    await drive.erase(target);
    assert.equal((await texts(drive)).length, stays);
  }
});

test("dreams are started, awaited, reviewed and undone", async () => {
  const ada = someone();
  const drive = memrepo.drive((await memrepo.getUser(ada.org, ada.user)).drive);
  const held = async (content: string) => {
    await (await memrepo.openSession(ada)).addMessages([{ role: "user", content }]);
    const dream = await drive.getDream((await drive.startDream({ review: true })).id, { waitMs: 60_000 });
    assert.equal(dream.status, "held");
    return dream.id;
  };
  const first = await held("From now on, answer in British English. Remember that the office is in Porto.");
  const approved = await drive.approveDream(first, { actions: [0] });
  assert.deepEqual([approved.status, approved.discarded?.length], ["applied", 1]);
  assert.match((await texts(drive))[0], /British English/);
  await drive.undoDream(first);
  assert.equal((await drive.discardDream(await held("From now on, indent with tabs."))).status, "discarded");
  assert.deepEqual(await texts(drive), []);
  assert.equal((await all(drive.dreams({ limit: 1 }))).length, 2);
  assert.deepEqual(Object.keys(await drive.dreamSchedule()), ["next_at", "waiting_for"]);
});

test("a sandbox with a session's variables acts as that session", async (t) => {
  const session = await memrepo.openSession(someone());
  Object.assign(process.env, session.environment);
  t.after(() => {
    for (const name of ["TOKEN", "DRIVE", "SESSION"]) delete process.env[`MEMREPO_${name}`];
  });
  assert.equal((await new Memrepo().drive().remember("Uses bun")).session, session.id);
  await failure("not_configured", () => new Memrepo().drive(null));
});

test("bad options are refused, and a missing token does not become the platform key", async () => {
  const urls = ["localhost:8080", "ftp://host", "https://ada:secret@host", "http://host?a", "http://host:x"];
  const credentials = [undefined, null, "", " "].map((credential) => ({ credential }));
  for (const options of [...urls.map((url) => ({ url })), ...credentials, { timeoutMs: 0 }, memrepo.url as never]) {
    assert.doesNotMatch((await failure("not_configured", () => new Memrepo(options))).message, /secret/);
  }
});

test("no credential shows in a log or an error", async () => {
  const session: Session = await memrepo.openSession(someone());
  const broken = await failure("invalid", () => new Memrepo({ credential: "top\nsecret" }).getOrg("acme"));
  const objects = [memrepo, session, memrepo.drive(session.drive), broken];
  const shown = inspect(objects, { depth: null }) + JSON.stringify(objects);
  for (const secret of [session.token, process.env.MEMREPO_API_KEY, "secret"])
    assert(secret && !shown.includes(secret));
});

test("a client that is given a token in `withOptions` no longer has the platform key", async () => {
  const ada = someone();
  await using session = await memrepo.openSession(ada);
  const asSession = memrepo.withOptions({ credential: session.token });
  await asSession.drive(session.drive).remember("Uses bun");
  await failure("forbidden", () => asSession.getOrg(ada.org));
  await failure("not_configured", () => memrepo.withOptions({ credential: undefined }));
});
