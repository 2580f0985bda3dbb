import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

export default [
  { ignores: ["target", "sdk/js/types", "host/cli/templates/js/sdk", ".venv"] },
  js.configs.recommended,
  ...typescript.configs.recommended,
  { files: ["**/*.mjs"], languageOptions: { globals: globals.node } },
  { files: ["host/report/templates/*.js"], languageOptions: { globals: globals.browser } },
];
