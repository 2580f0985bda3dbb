// @ts-check
// A restest plugin. Keep the functions that you need.

import { Plugin } from "./restest-plugin/index.mjs";

const plugin = new Plugin("__NAME__");

plugin.source((question) => (question.name === "city" ? ["Lyon", "Porto"] : []));

plugin.operator(function* ({ body }) {
  if (typeof body?.title === "string") {
    yield { place: "body.title", value: body.title.toUpperCase(), intent: "unknown", description: "in capitals" };
  }
});

plugin.oracle(function* (seen) {
  if ("x-powered-by" in seen.headers) {
    yield { kind: "names-its-framework", severity: "warning", message: "the reply has an X-Powered-By header" };
  }
});

// The demo breaks this rule. Write your own API's in its place.
plugin.check("urgency-is-kept", (api) => {
  if (!plugin.api.operations.includes("POST /messages")) api.giveUp("it is about `restest demo`");
  api.expectAt(api.call("POST /messages", { "body.priority": "urgent" }), "/priority", "urgent");
});

plugin.run();
