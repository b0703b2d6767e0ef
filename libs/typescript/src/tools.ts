/** Lists and calls the agent's memory tools. The server's MCP endpoint is stateless, so each is one request. */

import { type Connection, decode } from "./connection.js";
import { badAnswer, MemrepoError } from "./errors.js";
import { keyed } from "./notes.js";

/** A memory tool as a model is told of it. */
export interface MemoryTool {
  name: string;
  description: string;
  /** The JSON Schema of its arguments. */
  inputSchema: { type: "object"; properties: Record<string, object>; required: string[] };
  annotations: { readOnlyHint: boolean; destructiveHint: boolean };
}

/** What a tool answers. A refusal is a result too, since its text tells the model what to do instead. */
export interface ToolResult {
  text: string;
  isError: boolean;
}

export async function listTools(connection: Connection): Promise<MemoryTool[]> {
  return (await call<{ tools: MemoryTool[] }>(connection, "tools/list", {})).tools;
}

export async function callTool(connection: Connection, name: string, input: unknown): Promise<ToolResult> {
  type Called = { content: { text: string }[]; isError?: boolean };
  const { content, isError = false } = await call<Called>(connection, "tools/call", { name, arguments: input });
  return { text: content.map((part) => part.text).join("\n"), isError };
}

async function call<T>(connection: Connection, method: string, params: object): Promise<T> {
  const { headers, repeatable } = keyed();
  const received = await connection.send("POST /mcp", {
    body: { jsonrpc: "2.0", id: 1, method, params },
    headers: { ...headers, Accept: "application/json, text/event-stream" },
    repeatable,
  });
  const { result, error } = Object(decode(received)) as { result?: T; error?: { message: string } };
  if (!result) throw error ? new MemrepoError("invalid", error.message) : badAnswer("MCP endpoint");
  return result;
}
