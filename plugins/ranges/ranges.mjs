// @ts-check
// An operator with no SDK: it turns ranges round, ending them before they start. OpenAPI can't state that rule.

/** The words that make two names the ends of one range. */
const ENDS = [["start", "end"], ["begin", "end"], ["from", "to"], ["from", "until"], ["since", "until"], ["min", "max"]];

/** @typedef {{place: string, value: unknown, intent: string, description: string}} Change */

/** @param {string} name */
const words = (name) => name.replace(/([a-z0-9])([A-Z])/g, "$1 $2").toLowerCase().split(/[^a-z0-9]+/).join(" ");

/**
 * A value a little below a number or a date.
 * @param {unknown} value
 * @returns {unknown}
 */
function below(value) {
  if (typeof value === "number") return value - 1;
  if (typeof value !== "string" || !/^\d{4}-\d\d-\d\d/.test(value)) return undefined;
  const day = Date.parse(value.slice(0, 10));
  return Number.isNaN(day) ? undefined : new Date(day - 2 * 86400e3).toISOString().slice(0, 10) + value.slice(10);
}

/**
 * @param {Record<string, unknown>} values
 * @param {string} prefix What makes a name into a place.
 * @returns {Change[]}
 */
function reversals(values, prefix) {
  const names = Object.keys(values);
  return names.flatMap((first) => {
    const inner = values[first];
    if (inner && typeof inner === "object" && !Array.isArray(inner)) {
      return reversals(/** @type {Record<string, unknown>} */ (inner), `${prefix}${first}.`);
    }
    const partners = ENDS.map(([low, high]) => words(first).replace(new RegExp(`\\b${low}\\b`), high));
    const last = names.find((name) => name !== first && words(name) !== words(first) && partners.includes(words(name)));
    const value = below(inner);
    if (last === undefined || value === undefined) return [];
    return [{ place: prefix + last, value, intent: "refusal-expected", description: `below ${first}` }];
  });
}

/** @type {Record<string, (params: any) => unknown>} */
const methods = {
  initialize: () => ({ protocol: 1, name: "ranges", version: "0.1.0", provides: ["operator"] }),
  // Only writes: a search may fairly answer a backward range with nothing.
  mutate: ({ case: { operation, body } }) => ({
    changes: /^(POST|PUT|PATCH) /.test(operation) && body?.value ? reversals({ body: body.value }, "") : [],
  }),
};

/**
 * What a component exports: JSON text in, JSON text out. A thrown string is an error reply.
 * @param {string} method
 * @param {string} params
 * @returns {string}
 */
export function call(method, params) {
  if (!Object.hasOwn(methods, method)) throw `this plugin has no ${method}`;
  return JSON.stringify(methods[method](JSON.parse(params)));
}

// As a program: JSON-RPC, a message per line.
if (globalThis.process?.stdin) {
  let rest = "";
  process.stdin.setEncoding("utf8").on("data", (/** @type {string} */ text) => {
    const lines = (rest + text).split("\n");
    rest = lines.pop() ?? "";
    for (const { id, method, params } of lines.map((line) => JSON.parse(line))) {
      let outcome;
      try {
        outcome = { result: JSON.parse(call(method, JSON.stringify(params))) };
      } catch (error) {
        outcome = { error: { code: -32000, message: String(error) } };
      }
      if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...outcome }));
    }
  });
}
