import js from "@eslint/js";
import globals from "globals";

// Labels come from users' files, so nothing on the page may be parsed as markup.
const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property }));

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error", "no-restricted-properties": ["error", ...markup] } },
  { files: ["page/*.js"], languageOptions: { globals: globals.browser } },
  { files: ["browser/*.js"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
