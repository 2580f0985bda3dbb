// The protocol's messages. Each one that comes from restest keeps the whole of its JSON in `raw`.

/** @typedef {Record<string, any>} Json */

/**
 * One place of a request that needs a value.
 * @typedef {object} Question
 * @property {string} operation
 * @property {string} place
 * @property {string} pointer
 * @property {string} name
 * @property {"path" | "query" | "header" | "cookie" | "body"} in
 * @property {boolean} required
 * @property {Json} schema
 * @property {string | null} description
 */

/**
 * One change to an accepted case: a new `value`, or `remove: true`. Its intent is `refusal-expected` unless it says.
 * @typedef {object} Change
 * @property {string} place
 * @property {unknown} [value]
 * @property {boolean} [remove]
 * @property {string} [description]
 * @property {"refusal-expected" | "acceptable" | "unknown"} [intent]
 * @property {string} [pointer]
 */

/**
 * Findings with one kind, operation and `cause` are reported once. It is an error unless it says.
 * @typedef {object} Finding
 * @property {string} kind
 * @property {string} message
 * @property {"error" | "warning"} [severity]
 * @property {string} [cause]
 * @property {number[]} [related] The ids of earlier interactions.
 * @property {Json[]} [expect] What a regression test will ask of the reply.
 */

/** @typedef {{headers?: Record<string, string>, query?: Record<string, string>}} Signature */
/** @typedef {Signature & {cookies?: Record<string, string>, lifetimeSeconds?: number}} Grant */

/** Values that belong together, by place. A source gives one in place of a single value. */
export class Row {
  /** @param {Json} values */
  constructor(values) {
    this.values = values;
  }
}

/** What a request was meant to be. */
export class Case {
  /** @param {Json} raw */
  constructor(raw) {
    this.raw = raw;
    /** @type {string} */
    this.operation = raw.operation;
    /** @type {string} */
    this.intent = raw.intent;
    /** @type {Json} */
    this.parameters = Object.fromEntries(raw.parameters.map((/** @type {Json} */ one) => [one.name, one.value]));
    /** @type {any} */
    this.body = raw.body?.value;
  }
}

/** One request, and what came of it. */
export class Interaction {
  /** @param {Json} raw */
  constructor(raw) {
    this.raw = raw;
    /** @type {number} */
    this.id = raw.id;
    this.case = new Case(raw.case);
    this.operation = this.case.operation;
    /** @type {number | undefined} Undefined when there was no reply. */
    this.status = raw.response?.status;
    this.accepted = this.status !== undefined && this.status >= 200 && this.status < 300;
    /** @type {Record<string, string>} */
    this.headers = Object.fromEntries(raw.response?.headers ?? []);
    /** @type {string} */
    this.text = raw.response?.body?.text ?? "";
  }

  /** @returns {any} The reply's body, or undefined if it isn't JSON. */
  get json() {
    try {
      return JSON.parse(this.text);
    } catch {
      return undefined;
    }
  }
}

/** A request as it will be sent, less its credentials. */
export class Unsigned {
  /** @param {Json} raw */
  constructor(raw) {
    this.raw = raw;
    /** @type {string} */
    this.method = raw.method;
    /** @type {string} */
    this.url = raw.url;
    /** @type {Record<string, string>} */
    this.headers = Object.fromEntries(raw.headers);
    /** @type {Uint8Array} */
    this.body = raw.body?.base64
      ? Uint8Array.from(atob(raw.body.base64), (byte) => byte.charCodeAt(0))
      : new TextEncoder().encode(raw.body?.text ?? "");
    /** @type {string | undefined} */
    this.user = raw.user ?? undefined;
    /** It goes with no credentials, or with wrong ones, on purpose. */
    this.anonymous = raw.anonymous === true;
    /** @type {number} Seconds since 1970. */
    this.time = raw.time;
  }
}
