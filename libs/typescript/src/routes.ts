/** Names each route as in `"GET /v1/orgs/{org}"`, and looks up its types in the generated schema. */

import type { components, paths } from "./schema.js";

/** The API's requests and responses by name, as in `Schemas["Card"]`. */
export type Schemas = components["schemas"];

type Method = "get" | "post" | "put" | "patch" | "delete";
type Path = Extract<keyof paths, `/v1/${string}`>;

export type Route = {
  [P in Path]: { [M in Method]: paths[P][M] extends { responses: unknown } ? `${Uppercase<M>} ${P}` : never }[Method];
}[Path];

type Operation<R> = R extends `${infer M} ${infer P extends Path}` ? paths[P][Lowercase<M> & Method] : never;
type Parameters<R, Place extends string> =
  Operation<R> extends { parameters: { [P in Place]?: infer Found } } ? NonNullable<Found> : never;

export type Query<R> = Parameters<R, "query">;

/** A route's JSON body, or bytes if it takes another type. */
export type Body<R> =
  Operation<R> extends { requestBody?: { content: infer Content } }
    ? Content extends { "application/json": infer Json }
      ? NonNullable<Json>
      : Uint8Array
    : never;

/** A route's successful response: its JSON, its bytes, or nothing. */
export type Result<R> =
  Operation<R> extends { responses: infer Responses }
    ? Responses[keyof Responses & (200 | 201 | 202 | 204)] extends { content: infer Content }
      ? Content extends { "application/json": infer Json }
        ? Json
        : Uint8Array
      : undefined
    : never;

/** The values for the names in braces in a route. */
export type Params<R> = R extends `${string}{${infer Name}}${infer Rest}`
  ? Record<Name, string> & Params<Rest>
  : unknown;

/** A listing's query. `limit` is the size of a page, and the client follows the cursor. */
export type ListQuery<R> = Omit<Query<R>, "cursor">;
