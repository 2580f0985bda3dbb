// Write a restest plugin in one file, to run as a program or build into a component.

export { Api } from "./check.mjs";
export { Case, Interaction, Row, Unsigned } from "./messages.mjs";
export { Plugin } from "./plugin.mjs";

/** @typedef {import("./messages.mjs").Question} Question */
/** @typedef {import("./messages.mjs").Change} Change */
/** @typedef {import("./messages.mjs").Finding} Finding */
/** @typedef {import("./messages.mjs").Signature} Signature */
/** @typedef {import("./messages.mjs").Grant} Grant */
/** @typedef {import("./check.mjs").Request} Request */
