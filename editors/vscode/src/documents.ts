// Which documents the server is told about.

import * as vscode from "vscode";

const GPU_LANGUAGES = ["cuda-cpp", "cuda", "hip", "ptx", "wgsl"];
const HOST_LANGUAGES = ["cpp", "c", "python"];
const SCHEMES = ["file", "untitled"];

/** Headers with no GPU code are included, because their unsaved text can change a kernel. */
export const SELECTOR = [
  ...SCHEMES.flatMap((scheme) => [...GPU_LANGUAGES, ...HOST_LANGUAGES].map((language) => ({ scheme, language }))),
  { scheme: "file", pattern: "**/warplens.toml" },
  // Each extension for assembly has its own name for the language.
  { scheme: "file", pattern: "**/*.{s,S}" },
];

export function holdsGpuCode(document: vscode.TextDocument): boolean {
  const { languageId, uri } = document;
  if (!SCHEMES.includes(uri.scheme)) return false;
  if (GPU_LANGUAGES.includes(languageId) || /\.s$/i.test(uri.path)) return true;
  const signs = /__global__|__device__|(?<!<)<<<(?!<)|(cuda|hip)LaunchKernel|cuda\.jit|triton\.jit/;
  return HOST_LANGUAGES.includes(languageId) && signs.test(document.getText());
}
