/** The one error that the client throws, and how a failed response becomes one. */

import type { Schemas } from "./routes.js";

type Problem = Schemas["ProblemDocument"];

/** The server's codes and the client's own. A newer server may add more. */
export type ErrorCode = Problem["code"] | "unreachable" | "bad_answer" | "not_configured" | (string & {});

/** A request was refused or failed. Tell the causes apart by `code`. */
export class MemrepoError extends Error {
  override readonly name = "MemrepoError";
  status?: number;
  /** With `memory_off`, why it is off. */
  reason?: Problem["reason"];
  traceId?: string;
  retryAfterMs?: number;
  /** True if an attempt at a change got no clear response, so the change may have been made. */
  maybeApplied = false;

  constructor(
    readonly code: ErrorCode,
    readonly detail: string,
    options?: { cause?: unknown },
  ) {
    super(`${detail} (${code})`, options);
  }
}

/** The codes for statuses that a proxy, and not memrepo, responded with. */
const PROXY_CODES: Record<number, ErrorCode> = {
  413: "too_large",
  429: "busy",
  502: "unavailable",
  503: "unavailable",
  504: "unavailable",
};

/** Return the error that a failed response describes. `problem` is its body, if that is a JSON object. */
export function errorIn({ status, headers }: Response, problem: Partial<Problem> = {}): MemrepoError {
  const error =
    typeof problem.code === "string" && typeof problem.detail === "string"
      ? new MemrepoError(problem.code, problem.detail)
      : new MemrepoError(
          PROXY_CODES[status] ?? "bad_answer",
          `The answer is HTTP ${status}, and not from memrepo. Check the server's URL and any proxy before it.`,
        );
  const retryAfterMs = retryAfter(headers.get("Retry-After") ?? "");
  return Object.assign(error, { status, reason: problem.reason, traceId: problem.trace_id, retryAfterMs });
}

/** Return the milliseconds that a Retry-After header asks for, whether it holds seconds or a date. */
function retryAfter(header: string): number | undefined {
  const wait = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isNaN(wait) ? undefined : Math.max(0, wait);
}

export function badAnswer(expected: string): MemrepoError {
  return new MemrepoError("bad_answer", `The answer is not memrepo's ${expected}. Check the server's URL.`);
}

export function copyOf(error: MemrepoError, changes: { detail?: string; maybeApplied?: boolean }): MemrepoError {
  const copy = new MemrepoError(error.code, changes.detail ?? error.detail, { cause: error.cause });
  return Object.assign(copy, error, changes);
}
