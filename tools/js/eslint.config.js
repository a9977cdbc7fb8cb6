import js from "@eslint/js";
import globals from "globals";

const writesMarkup =
  "/^(innerHTML|outerHTML|insertAdjacentHTML|setHTMLUnsafe|createContextualFragment|srcdoc)$/";

export default [
  js.configs.recommended,
  { rules: { "no-nested-ternary": "error", "no-unused-vars": ["error", { ignoreUsingDeclarations: true }] } },
  { files: ["bench/**"], languageOptions: { globals: globals.node } },
  { files: ["test/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  {
    files: ["server/**"],
    languageOptions: { ecmaVersion: 2025, globals: globals.browser },
    rules: {
      "no-restricted-syntax": [
        "error",
        {
          selector: `Identifier[name=${writesMarkup}]`,
          message: "Users' text must stay text: use lib/dom.js.",
        },
      ],
    },
  },
];
