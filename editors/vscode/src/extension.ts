// Wires the server, the GPU picker and the report into VS Code.

import * as vscode from "vscode";

import { holdsGpuCode } from "./documents";
import { GpuPicker } from "./gpu";
import { ReportPanel } from "./report";
import { linkRules, provideRules, showRule } from "./rules";
import { Server } from "./server";

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const server: Server = new Server(context.extensionPath, { showKernel: (target) => report.show(target), showRule, linkRules });
  const report: ReportPanel = new ReportPanel(server);
  const picker = new GpuPicker(server);
  running = server;

  // Most C++ and Python files hold no kernel, and their authors should meet neither a process nor a message.
  const startFor = (document: vscode.TextDocument): void => {
    if (!server.wasStarted && holdsGpuCode(document)) void server.restart();
  };

  context.subscriptions.push(
    report,
    picker,
    provideRules(server),
    vscode.commands.registerCommand("warplens.openReport", (uri?: vscode.Uri) => report.showFile(uri)),
    vscode.commands.registerCommand("warplens.pickGpu", () => picker.pick()),
    vscode.commands.registerCommand("warplens.restart", () => server.restart()),
    vscode.workspace.onDidOpenTextDocument(startFor),
    vscode.workspace.onDidChangeTextDocument((change) => startFor(change.document)),
    vscode.workspace.onDidGrantWorkspaceTrust(() => server.announceSettings()),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (server.wasStarted && change.affectsConfiguration("warplens.path")) void server.restart();
    }),
  );
  vscode.workspace.textDocuments.forEach(startFor);
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}
