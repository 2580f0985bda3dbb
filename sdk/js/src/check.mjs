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
   * Sends them at once, and returns any replies.
   * @param {...Request} requests
   * @returns {Interaction[]}
   */
  together(...requests) {
    if (this.#steps.length < requests.length) this.#stop({ calls: requests });
    return this.#steps.splice(0, requests.length).map((raw) => new Interaction(raw));
  }

  /**
   * Returns any reply.
   * @param {string} operation
   * @param {Json} [values] By place. restest fills the others.
   * @param {string} [user]
   * @returns {Interaction}
   */
  send(operation, values, user) {
    return this.together({ operation, values, user })[0];
  }

  /**
   * Gives the attempt up, with no finding, unless the reply is a 2xx.
   * @param {string} operation
   * @param {Json} [values]
   * @param {string} [user]
   * @returns {Interaction}
   */
  call(operation, values, user) {
    const reply = this.send(operation, values, user);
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
   * The reply, which must be the last, has this value at a JSON Pointer.
   * @param {Interaction} reply
   * @param {string} pointer
   * @param {string | number | boolean} value
   * @returns {void}
   */
  expectAt(reply, pointer, value) {
    const names = pointer.split("/").slice(1).map((name) => name.replaceAll("~1", "/").replaceAll("~0", "~"));
    const found = names.reduce((holder, name) => holder?.[name], reply.json);
    const message = `\`${pointer}\` is ${JSON.stringify(found)}, not ${JSON.stringify(value)}`;
    this.expect(found === value, message, [{ that: "equals", pointer, value: { value } }]);
  }

  /**
   * The reply, which must be the last, is a 4xx.
   * @param {Interaction} reply
   * @param {string} message
   * @returns {void}
   */
  expectRefused(reply, message) {
    const status = reply.status ?? 0;
    this.expect(status >= 400 && status < 500, message, [{ that: "status", within: [[400, 499]] }]);
  }
}
