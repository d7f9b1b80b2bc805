// A rule's manual page, rendered beside the code.

import * as vscode from "vscode";

import type { Server } from "./server";

const SCHEME = "warplens-rule";

/** The server links each rule to a Markdown file, which would open as text. */
export function linkRules(diagnostics: vscode.Diagnostic[]): vscode.Diagnostic[] {
  for (const { code } of diagnostics) {
    if (typeof code !== "object") continue;
    const query = JSON.stringify([{ rule: code.value }]);
    code.target = vscode.Uri.from({ scheme: "command", path: "warplens.showRule", query });
  }
  return diagnostics;
}

export async function showRule(rule: string): Promise<void> {
  await vscode.commands.executeCommand("markdown.showPreviewToSide", vscode.Uri.from({ scheme: SCHEME, path: `/${rule}.md` }));
}

export function provideRules(server: Server): vscode.Disposable {
  return vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
    provideTextDocumentContent: async ({ path }) => (await server.ask("explain", { rule: path.slice(1, -".md".length) }))?.markdown,
  });
}
