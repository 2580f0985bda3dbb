// @ts-check
// A restest plugin with no SDK. Keep the methods that you need, and list their roles in `provides`.

/** @type {Record<string, (params: any) => unknown>} */
const methods = {
  initialize: () => ({ protocol: 1, name: "__NAME__", provides: ["source", "operator", "oracle"] }),

  suggest: ({ question }) => ({ values: question.name === "city" ? ["Lyon", "Porto"] : [] }),

  mutate: ({ case: { body } }) => ({
    changes:
      typeof body?.value?.title === "string"
        ? [{ place: "body.title", value: body.value.title.toUpperCase(), intent: "unknown", description: "in capitals" }]
        : [],
  }),

  judge: ({ interaction: { response } }) => ({
    findings: response?.headers.some((/** @type {string[]} */ [name]) => name === "x-powered-by")
      ? [{ kind: "names-its-framework", severity: "warning", message: "the reply has an X-Powered-By header" }]
      : [],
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
