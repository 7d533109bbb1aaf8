// Paths are relative to the top of the tree, where make runs ESLint.
import js from "@eslint/js";
import globals from "globals";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default [
  { ignores: ["**/vendor/"] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": ["error", ...markup.map((property) => ({ property }))],
    },
  },
  { files: ["src/**"], languageOptions: { globals: { ...globals.browser, uPlot: "readonly" } } },
  { files: ["tests/**"], languageOptions: { globals: globals.node } },
];
