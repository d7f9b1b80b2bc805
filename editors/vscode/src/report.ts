// The HTML report, in a panel beside the code.

import * as path from "node:path";
import * as vscode from "vscode";

import { holdsGpuCode } from "./documents";
import type { Report, Server, Target } from "./server";

/** The report is of the whole file while that has no kernel of the target's name. */
function fill(panel: vscode.WebviewPanel, target: Target, report: Report): void {
  panel.title = `warplens: ${report.kernel ?? path.posix.basename(vscode.Uri.parse(target.uri).path)}`;
  panel.webview.html = report.html;
}

export class ReportPanel {
  private shown: { panel: vscode.WebviewPanel; target: Target } | undefined;
  private readonly listeners: vscode.Disposable[];
  /** Counts the requests, since their answers may overtake each other. */
  private asked = 0;

  constructor(private readonly server: Server) {
    const events: vscode.Event<unknown>[] = [vscode.workspace.onDidSaveTextDocument, server.onDidChangeFigures];
    this.listeners = [
      ...events.map((event) => event(() => this.refresh())),
      // A change that leaves the document saved came from the disk.
      vscode.workspace.onDidChangeTextDocument(({ document }) => !document.isDirty && holdsGpuCode(document) && this.refresh()),
    ];
  }

  async showFile(uri = vscode.window.activeTextEditor?.document.uri): Promise<void> {
    const document = uri && (await vscode.workspace.openTextDocument(uri));
    if (document !== undefined && holdsGpuCode(document)) return this.show({ uri: document.uri.toString() });
    void vscode.window.showInformationMessage("Open a file with GPU kernels to see its warplens report.");
  }

  async show(target: Target): Promise<void> {
    this.asked += 1;
    const report = await this.server.ask("htmlReport", target);
    if (report === undefined) return this.server.restart();
    const panel = this.shown?.panel ?? this.createPanel();
    this.shown = { panel, target };
    fill(panel, target, report);
    panel.reveal(panel.viewColumn, true);
  }

  private createPanel(): vscode.WebviewPanel {
    const place = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
    const options = { enableScripts: true, enableFindWidget: true, localResourceRoots: [] };
    const panel = vscode.window.createWebviewPanel("warplens.report", "warplens", place, options);
    panel.onDidDispose(() => (this.shown = undefined));
    return panel;
  }

  /** The page stays as it is if its document has been closed. */
  private async refresh(): Promise<void> {
    const [shown, turn] = [this.shown, ++this.asked];
    const report = shown && (await this.server.ask("htmlReport", shown.target).catch(() => undefined));
    if (shown && report && shown === this.shown && turn === this.asked) fill(shown.panel, shown.target, report);
  }

  dispose(): void {
    this.shown?.panel.dispose();
    vscode.Disposable.from(...this.listeners).dispose();
  }
}
