// The HTML report, in a panel beside the code.

import * as path from "node:path";
import * as vscode from "vscode";

import { holdsGpuCode } from "./documents";
import type { Server, Target } from "./server";

export class ReportPanel {
  private shown: { panel: vscode.WebviewPanel; target: Target } | undefined;
  private readonly listeners = [
    vscode.workspace.onDidSaveTextDocument(() => this.refresh()),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("warplens") && this.refresh()),
  ];

  constructor(private readonly server: Server) {}

  async showFile(uri = vscode.window.activeTextEditor?.document.uri): Promise<void> {
    const document = uri && (await vscode.workspace.openTextDocument(uri));
    if (document !== undefined && holdsGpuCode(document)) return this.show({ uri: document.uri.toString() });
    void vscode.window.showInformationMessage("Open a file with GPU kernels to see its warplens report.");
  }

  async show(target: Target): Promise<void> {
    const report = await this.server.ask("htmlReport", target);
    if (report === undefined) return this.server.restart();
    const panel = this.shown?.panel ?? this.createPanel();
    this.shown = { panel, target };
    panel.title = `warplens: ${target.kernel ?? path.posix.basename(vscode.Uri.parse(target.uri).path)}`;
    panel.webview.html = report.html;
    panel.reveal(panel.viewColumn, true);
  }

  private createPanel(): vscode.WebviewPanel {
    const place = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
    const options = { enableScripts: false, enableFindWidget: true, localResourceRoots: [] };
    const panel = vscode.window.createWebviewPanel("warplens.report", "warplens", place, options);
    panel.onDidDispose(() => (this.shown = undefined));
    return panel;
  }

  /** The page stays as it is if its document has been closed. */
  private async refresh(): Promise<void> {
    const shown = this.shown;
    const report = shown && (await this.server.ask("htmlReport", shown.target).catch(() => undefined));
    if (shown && report && shown === this.shown) shown.panel.webview.html = report.html;
  }

  dispose(): void {
    this.shown?.panel.dispose();
    vscode.Disposable.from(...this.listeners).dispose();
  }
}
