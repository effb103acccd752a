import js from "@eslint/js";
import globals from "globals";

// Text comes from files, programs and links, so nothing on the page may be parsed as markup.
const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property }));

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error", "no-restricted-properties": ["error", ...markup] } },
  { files: ["page/**/*.js"], languageOptions: { globals: globals.browser } },
  { files: ["worker/**/*.js"], languageOptions: { globals: globals.worker } },
  { files: ["build/**/*.js"], languageOptions: { globals: globals.node } },
  { files: ["tests/**/*.js"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
