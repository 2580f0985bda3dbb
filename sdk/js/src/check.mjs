// What a check works with. Its function is run again from the start after each turn, with the replies so far.

import { Interaction } from "./messages.mjs";

/** @typedef {import("./messages.mjs").Json} Json */
/** @typedef {{operation: string, values?: Json, user?: string}} Request */

/** What a check does must follow from the replies alone: no clock, no chance, and no state of its own. */
export class Api {
  /** @type {Json[]} */
  #steps;
  /** @type {Json | undefined} The first thing that ended the function, even if the check caught it. */
  #turn;
  /** @type {Interaction | undefined} */
  #last;

  /** @param {Json[]} steps */
  constructor(steps) {
    this.#steps = [...steps];
  }

  /**
   * @param {(api: Api) => void} check
   * @param {Json[]} steps
   * @returns {Json}
   */
  static turn(check, steps) {
    const api = new Api(steps);
    try {
      const returned = /** @type {unknown} */ (check(api));
      if (returned instanceof Promise) {
        returned.catch(() => {});
        api.#turn = undefined;
        throw new Error("a check can't be async; its calls return their replies at once");
      }
      if (typeof returned === "boolean") throw new Error("a check gives its verdict with `api.expect`");
    } catch (error) {
      if (api.#turn === undefined) throw error;
    }
    return api.#turn ?? {};
  }

  /**
   * @param {Json} turn
   * @returns {never}
   */
  #stop(turn) {
    this.#turn ??= turn;
    throw new Error("the check stops here for now");
  }

  /**
   * @param {Request[]} requests
   * @param {boolean} mayFail
   * @returns {Interaction[]}
   */
  #take(requests, mayFail) {
    for (const { operation, values = {}, user = "" } of requests) {
      // JSON would drop it, and restest would fill the place with another thing.
      const unset = Object.keys(values).find((place) => values[place] === undefined);
      if (unset) throw new Error(`\`${unset}\` of ${operation} is undefined`);
      if (typeof user !== "string") throw new Error("give the user as a name");
    }
    if (this.#steps.length < requests.length) this.#stop({ calls: requests.map((one) => ({ ...one, mayFail })) });
    const replies = this.#steps.splice(0, requests.length).map((raw) => new Interaction(raw));
    this.#last = replies.at(-1);
    return replies;
  }

  /**
   * Sends them at once, and returns any replies.
   * @param {Request[]} requests
   * @returns {Interaction[]}
   */
  together(requests) {
    return this.#take(requests, true);
  }

  /**
   * Returns any reply.
   * @param {string} operation
   * @param {Json} [values] By place. restest fills the others.
   * @param {string} [user]
   * @returns {Interaction}
   */
  send(operation, values, user) {
    return this.#take([{ operation, values, user }], true)[0];
  }

  /**
   * Gives the attempt up, with no finding, unless the reply is a 2xx.
   * @param {string} operation
   * @param {Json} [values]
   * @param {string} [user]
   * @returns {Interaction}
   */
  call(operation, values, user) {
    const [reply] = this.#take([{ operation, values, user }], false);
    return reply.accepted ? reply : this.giveUp(`${operation} answered ${reply.status}`);
  }

  /**
   * The attempt says nothing, either way.
   * @param {string} why
   * @returns {never}
   */
  giveUp(why) {
    return this.#stop({ untried: why });
  }

  /**
   * @param {boolean} holds
   * @param {string} message
   * @param {Json[]} [onceFixed] What a regression test will ask of the last reply.
   * @returns {void}
   */
  expect(holds, message, onceFixed = []) {
    if (!holds) this.#stop({ finding: { kind: "", severity: "error", message, expect: onceFixed } });
  }

  /**
   * The reply has this value at a JSON Pointer.
   * @param {Interaction} reply
   * @param {string} pointer
   * @param {string | number | boolean} value
   * @returns {void}
   */
  expectAt(reply, pointer, value) {
    if (!pointer.startsWith("/")) throw new Error(`a pointer starts with a slash, as in /${pointer}`);
    if (value === undefined || (value && typeof value === "object")) throw new Error("expectAt takes a plain value");
    const names = pointer.split("/").slice(1).map((name) => name.replaceAll("~1", "/").replaceAll("~0", "~"));
    const found = names.reduce((holder, name) => holder?.[name], reply.json);
    const message = `\`${pointer}\` is ${JSON.stringify(found)}, not ${JSON.stringify(value)}`;
    this.expect(found === value, message, reply === this.#last ? [{ that: "equals", pointer, value: { value } }] : []);
  }

  /**
   * The reply is a 4xx.
   * @param {Interaction} reply
   * @param {string} message
   * @returns {void}
   */
  expectRefused(reply, message) {
    const status = reply.status ?? 0;
    const onceFixed = reply === this.#last ? [{ that: "status", within: [[400, 499]] }] : [];
    this.expect(status >= 400 && status < 500, message, onceFixed);
  }
}
