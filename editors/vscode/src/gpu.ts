// The status-bar item that names the GPU, and the list that it opens.

import * as vscode from "vscode";

import { holdsGpuCode } from "./documents";
import type { Gpu, Server } from "./server";

/** The item follows every edit, so it waits for a pause in the typing. */
const PAUSE_MS = 200;

function activeUri(): string | undefined {
  const document = vscode.window.activeTextEditor?.document;
  return document !== undefined && holdsGpuCode(document) ? document.uri.toString() : undefined;
}

function describe(gpu: Gpu): string {
  const rate = gpu.fp32_gflops === null ? [] : [`${(gpu.fp32_gflops / 1000).toFixed(1)} TFLOP/s`];
  const bandwidth = gpu.bandwidth_gb_s === null ? [] : [`${gpu.bandwidth_gb_s.toFixed(0)} GB/s`];
  return [gpu.arch, ...rate, ...bandwidth].join(" · ");
}

export class GpuPicker {
  private readonly item = vscode.window.createStatusBarItem("gpu", vscode.StatusBarAlignment.Right, 101);
  private readonly listeners: vscode.Disposable[];
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly server: Server) {
    this.item.name = "warplens GPU";
    this.item.command = "warplens.pickGpu";
    this.item.tooltip = "The GPU that warplens counts for. Click to choose another.";
    const events: vscode.Event<unknown>[] = [
      server.onDidRestart,
      vscode.window.onDidChangeActiveTextEditor,
      vscode.workspace.onDidChangeConfiguration,
      vscode.workspace.onDidSaveTextDocument,
      vscode.languages.onDidChangeDiagnostics,
    ];
    this.listeners = events.map((event) => event(() => this.refreshSoon()));
  }

  async pick(): Promise<void> {
    if (!this.server.wasStarted) await this.server.restart();
    const list = await this.server.ask("listGpus", { uri: activeUri() });
    if (list === undefined) return this.server.restart();
    const choices = [
      ...list.gpus.map((gpu) => ({ id: gpu.id, label: gpu.name, description: describe(gpu) })),
      { id: undefined, label: "The project's default", description: "from warplens.toml or compile_commands.json" },
    ];
    const choice = await vscode.window.showQuickPick(choices, { placeHolder: "Count costs for", matchOnDescription: true });
    if (choice === undefined) return;
    const isGlobal = vscode.workspace.workspaceFolders === undefined;
    await vscode.workspace.getConfiguration("warplens").update("gpu", choice.id, isGlobal);
  }

  private refreshSoon(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.refresh().catch(() => this.item.hide()), PAUSE_MS);
  }

  private async refresh(): Promise<void> {
    const uri = activeUri();
    const list = uri === undefined ? undefined : await this.server.ask("listGpus", { uri });
    if (uri !== activeUri()) return;
    if (list === undefined) {
      this.item.hide();
      return;
    }
    this.item.text = `$(circuit-board) ${list.gpus.find((gpu) => gpu.id === list.current)?.name ?? list.current}`;
    this.item.show();
  }

  dispose(): void {
    clearTimeout(this.timer);
    vscode.Disposable.from(this.item, ...this.listeners).dispose();
  }
}
