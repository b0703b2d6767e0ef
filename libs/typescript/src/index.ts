/** The TypeScript client of memrepo. Start at `Memrepo` in `client.ts`. The AI SDK's adapter is in `ai-sdk.ts`. */

export { Memrepo, type MemrepoOptions } from "./client.js";
export type { Drive } from "./drive.js";
export { type ErrorCode, MemrepoError } from "./errors.js";
export { type EventOptions, type StreamedEvent, verifyWebhook } from "./events.js";
export type { Change, SaveOptions } from "./notes.js";
export type { Route, Schemas } from "./routes.js";
export type { components, operations, paths } from "./schema.js";
export type { Session, SessionOptions } from "./session.js";
export type { MemoryTool, ToolResult } from "./tools.js";
