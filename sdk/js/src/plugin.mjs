// Registers a plugin's functions, and answers the protocol's calls with them.

import { Api } from "./check.mjs";
import { Case, Interaction, Row, Unsigned } from "./messages.mjs";

/** @typedef {import("./messages.mjs").Json} Json */
/** @typedef {() => number} Random From 0 to below 1. Draw from nothing else, and the run's seed repeats your choices. */

/**
 * @param {number} seed
 * @returns {Random}
 */
function drawing(seed) {
  let state = BigInt(seed);
  return () => {
    state = BigInt.asUintN(64, state * 6364136223846793005n + 1442695040888963407n);
    return Number(state >> 11n) / 2 ** 53;
  };
}

/** Give it functions with its methods, such as `source` or `check`, then call `run()`. */
export class Plugin {
  /** @type {Record<string, (params: any) => unknown>} */
  #methods = {};
  /** @type {Set<string>} */
  #roles = new Set();
  /** @type {Map<string, (api: Api) => void>} */
  #checks = new Map();
  /** @type {() => void} */
  #start = () => {};
  /** @type {any} The parsed `--plugin-config` file. */
  config = null;
  seed = 0n;
  /** @type {{title: string, operations: string[]}} */
  api = { title: "", operations: [] };
  /** @type {string[]} Those that `login` is asked about, the run's own first. With none, there is one with no name. */
  users = [];

  /**
   * `operations` narrows what it is told about; `once` says that each of its values may be sent only once.
   * @param {string} name
   * @param {{version?: string, operations?: string[], once?: boolean}} [options]
   */
  constructor(name, options = {}) {
    this.name = name;
    this.options = options;
  }

  /**
   * @param {string} role
   * @param {string} method
   * @param {(params: any) => unknown} answer
   */
  #provide(role, method, answer) {
    this.#roles.add(role);
    this.#methods[method] = answer;
  }

  /** @param {() => void} start Runs once `config`, `seed` and `api` are set. An exception ends the run. */
  start(start) {
    this.#start = start;
  }

  /** @param {(question: import("./messages.mjs").Question, random: Random) => Iterable<unknown> | void} suggest */
  source(suggest) {
    this.#provide("source", "suggest", ({ question, count, random }) => {
      const answers = [];
      for (const answer of suggest(question, drawing(random)) ?? []) {
        if (answers.push(answer) >= count) break;
      }
      const rows = answers.filter((answer) => answer instanceof Row).map((row) => row.values);
      return { values: answers.filter((answer) => !(answer instanceof Row)), rows, once: this.options.once };
    });
  }

  /** @param {(accepted: Case, random: Random) => Iterable<import("./messages.mjs").Change> | void} mutate */
  operator(mutate) {
    this.#provide("operator", "mutate", (params) => {
      const changes = [...(mutate(new Case(params.case), drawing(params.random)) ?? [])];
      return { changes: changes.map((change) => ({ intent: "refusal-expected", ...change })) };
    });
  }

  /** @param {(seen: Interaction) => Iterable<import("./messages.mjs").Finding> | void} judge */
  oracle(judge) {
    this.#provide("oracle", "judge", ({ interaction }) => {
      const findings = [...(judge(new Interaction(interaction)) ?? [])];
      return { findings: findings.map((finding) => ({ severity: "error", ...finding })) };
    });
  }

  /**
   * @param {string} name
   * @param {(api: Api) => void} check
   */
  check(name, check) {
    if (typeof name !== "string" || this.#checks.has(name)) throw new Error("give each check a name of its own");
    this.#checks.set(name, check);
    this.#provide("check", "check", (params) => {
      const named = this.#checks.get(params.name);
      if (!named) throw new Error(`this plugin has no check called ${params.name}`);
      return Api.turn(named, params.steps);
    });
  }

  /**
   * In a program, `sign` may be async.
   * @param {(request: Unsigned) => import("./messages.mjs").Signature | Promise<import("./messages.mjs").Signature>} sign
   */
  signer(sign) {
    this.#provide("signer", "sign", (params) => sign(new Unsigned(params)));
  }

  /**
   * In a program, `logIn` may be async.
   * @param {(user: string | undefined) => import("./messages.mjs").Grant | Promise<import("./messages.mjs").Grant>} logIn
   */
  login(logIn) {
    this.#provide("login", "login", ({ user }) => logIn(user ?? undefined));
  }

  /** @param {(seen: Interaction) => void} hear */
  listener(hear) {
    this.#methods.event = ({ kind, interaction }) => void (kind === "interaction" && hear(new Interaction(interaction)));
  }

  /**
   * Answers one call of the protocol. Unit tests can use it too.
   * @param {string} method
   * @param {Json} params
   * @returns {unknown}
   */
  call(method, params) {
    if (method === "initialize") return this.#initialize(params);
    if (Object.hasOwn(this.#methods, method)) return this.#methods[method](params) ?? null;
    if (method === "event" || method === "shutdown") return null;
    throw new Error(`this plugin has no \`${method}\``);
  }

  /**
   * @param {Json} params
   * @returns {Json}
   */
  #initialize({ config, seed, api }) {
    Object.assign(this, { config, seed: BigInt(seed), api });
    this.#start();
    const { version, operations } = this.options;
    const parts = { provides: [...this.#roles], checks: [...this.#checks.keys()], users: this.users };
    return { protocol: 1, name: this.name, version, operations, ...parts, listens: this.#methods.event && ["interaction"] };
  }

  /** Serves on standard input and output. In a component, it only makes itself known to the export. */
  run() {
    const host = /** @type {any} */ (globalThis);
    host.restestPlugin = this;
    if (!host.process?.stdin) return;
    // `console.log` then goes to the log, not into the protocol.
    host.console.log = host.console.error;
    let rest = "";
    host.process.stdin.setEncoding("utf8").on("data", (/** @type {string} */ text) => {
      const lines = (rest + text).split("\n");
      rest = lines.pop() ?? "";
      for (const line of lines) this.#answer(JSON.parse(line)).then((answer) => host.process.stdout.write(answer));
    });
  }

  /**
   * @param {Json} message
   * @returns {Promise<string>}
   */
  async #answer({ id, method, params }) {
    const line = (/** @type {Json} */ outcome) =>
      id === undefined ? "" : `${JSON.stringify({ jsonrpc: "2.0", id, ...outcome })}\n`;
    try {
      return line({ result: await this.call(method, params ?? {}) });
    } catch (error) {
      return line({ error: { code: -32000, message: String(error) } });
    }
  }
}
