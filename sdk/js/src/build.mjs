#!/usr/bin/env node
// `restest-plugin build plugin.ts -o plugin.wasm` makes a component, with esbuild and ComponentizeJS.

import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import process from "node:process";
import { parseArgs } from "node:util";

const WORLD = `package restest:plugin@1.0.0;
world plugin {
  export call: func(method: string, params: string) -> result<string, string>;
}`;

/**
 * @param {string} file
 * @returns {string}
 */
const entryFor = (file) => `
import ${JSON.stringify(resolve(file))};
export function call(method, params) {
  try {
    const result = globalThis.restestPlugin.call(method, JSON.parse(params));
    if (result instanceof Promise) throw new Error("a component's functions can't be async");
    return JSON.stringify(result);
  } catch (error) {
    throw String(error);
  }
}`;

/**
 * @param {string} message
 * @returns {never}
 */
function refuse(message) {
  process.stderr.write(`error: ${message}\n`);
  process.exit(2);
}

const options = /** @type {const} */ ({ output: { type: "string", short: "o" } });
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const [command, file] = positionals;
if (command !== "build" || !file) refuse("write `build PLUGIN [-o NAME.wasm]`");
const [{ build }, { componentize }] = await Promise.all([
  import("esbuild"),
  import("@bytecodealliance/componentize-js"),
]).catch(() => refuse("run `npm install esbuild @bytecodealliance/componentize-js` first"));

const folder = await mkdtemp(join(tmpdir(), "restest-plugin-"));
try {
  const [sourcePath, stdin] = [join(folder, "plugin.js"), { contents: entryFor(file), resolveDir: "." }];
  // esbuild has said what is wrong, and where.
  await build({ stdin, bundle: true, format: "esm", outfile: sourcePath }).catch(() => refuse("it can't be bundled"));
  // The world goes as text, since ComponentizeJS can't read a WIT file outside the working folder.
  const world = { witWorld: WORLD };
  const { component } = await componentize({ sourcePath, ...world, disableFeatures: ["http", "fetch-event"] });
  await writeFile(values.output ?? file.replace(/(\.\w+)?$/, ".wasm"), component);
} finally {
  await rm(folder, { recursive: true });
}
