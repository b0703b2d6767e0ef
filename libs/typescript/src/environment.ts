/** Finds the server's URL and the credential in the options, or else in the MEMREPO_* variables. */

import { MemrepoError } from "./errors.js";

/** Return the variable MEMREPO_<name>, or undefined if it is empty or the runtime has no `process.env`. */
export function setting(name: string): string | undefined {
  const { process } = globalThis as { process?: { env?: Record<string, string | undefined> } };
  return process?.env?.[`MEMREPO_${name}`] || undefined;
}

export function findUrl(given: string | undefined): string {
  const url = (given || setting("URL") || "http://127.0.0.1:8080").trim().replace(/\/+$/, "");
  if (!/^https?:\/\/[^@?#]+$/i.test(url) || !URL.canParse(url)) {
    throw new MemrepoError(
      "not_configured",
      "The server's URL must be like https://host:port, with no password in it.",
    );
  }
  return url;
}

export function findCredential(options: { credential?: string | null | undefined }): string {
  // A credential that is named but empty is a token that went missing. It must not fall back to the platform key.
  const found =
    "credential" in options ? options.credential : (setting("TOKEN") ?? setting("API_KEY")?.match(/[^,\s]+/)?.[0]);
  if (!found?.trim()) {
    throw new MemrepoError(
      "not_configured",
      "There is no credential. Pass a platform key or a session token as `credential`, or leave that option out and " +
        "set MEMREPO_API_KEY or MEMREPO_TOKEN.",
    );
  }
  return found.trim();
}
