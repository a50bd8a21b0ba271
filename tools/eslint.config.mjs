import js from "@eslint/js";

// Each of these reads a string as markup or as code.
const SINKS = [
  "innerHTML",
  "outerHTML",
  "insertAdjacentHTML",
  "setHTML",
  "setHTMLUnsafe",
  "parseHTMLUnsafe",
  "createContextualFragment",
  "DOMParser",
  "srcdoc",
  "write",
  "writeln",
].join("|");

export default [
  js.configs.recommended,
  {
    languageOptions: {
      globals: { fetch: "readonly", process: "readonly", URL: "readonly" },
    },
  },
  {
    // Parts of these run in the page.
    files: ["t/browser/**/*.mjs"],
    languageOptions: {
      globals: {
        addEventListener: "readonly",
        document: "readonly",
        Element: "readonly",
        getComputedStyle: "readonly",
        localStorage: "readonly",
        MutationObserver: "readonly",
        sessionStorage: "readonly",
      },
    },
  },
  {
    files: ["src/console/**/*.mjs"],
    rules: {
      // tsc knows the browser's names, and checks them.
      "no-undef": "off",
      "no-eval": "error",
      "no-new-func": "error",
      "no-script-url": "error",
      "no-restricted-syntax": [
        "error",
        {
          selector: `Identifier[name=/^(${SINKS})$/], Literal[value=/^(${SINKS})$/]`,
          message: "Text must stay text: build nodes with h().",
        },
      ],
    },
  },
];
