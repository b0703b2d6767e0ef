/** Encodes paths, queries and bytes for a request, and decodes a response. It does no I/O. */

import { MemrepoError } from "./errors.js";

/** Return the template with its names in braces filled in and percent-encoded, followed by the query. */
export function target(template: string, params: Record<string, unknown> = {}, query: object = {}): string {
  const path = template.replace(/{(\w+)}/g, (_, name: string) => {
    const value = params[name];
    // Only a file's path spans segments. A slash in an id is encoded.
    const parts = name === "path" && typeof value === "string" ? value.split("/") : [value];
    return parts.map((part) => segment(name, part)).join("/");
  });
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null)).toString();
  return search ? `${path}?${search}` : path;
}

function segment(name: string, part: unknown): string {
  // Dots would be normalized away, and the request would reach another route.
  if (typeof part !== "string" || ["", ".", ".."].includes(part) || part !== wellFormed(part)) {
    throw new MemrepoError(
      "invalid",
      `'${name}', or a part of it, is missing, '.', '..' or not Unicode. Name another.`,
    );
  }
  return encodeURIComponent(part);
}

/** Replace each lone surrogate, which the server refuses. Cutting a string in the middle of an emoji leaves one. */
export function wellFormed(text: string): string {
  return text.replace(/\p{Surrogate}/gu, "\uFFFD");
}

/** Return the JSON object that the text or bytes hold, or undefined if they hold something else. */
export function jsonObject(data: string | Uint8Array): object | undefined {
  try {
    const value: unknown = JSON.parse(typeof data === "string" ? data : new TextDecoder().decode(data));
    return value && typeof value === "object" && !Array.isArray(value) ? value : undefined;
  } catch {
    // The parser's error quotes the text, and so perhaps a token.
    return undefined;
  }
}

export function toBase64(bytes: Uint8Array): string {
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

export function fromBase64(text: string): Uint8Array {
  return Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
}
