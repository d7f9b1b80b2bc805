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
  return [gpu.id, gpu.arch, ...rate, ...bandwidth].join(" · ");
}

type Choice = vscode.QuickPickItem & { id: string | undefined };

/** `showQuickPick` always opens on the first row. */
function choose(choices: Choice[], current: string): Promise<Choice | undefined> {
  const list = vscode.window.createQuickPick<Choice>();
  list.placeholder = "Search GPUs by name or architecture";
  list.matchOnDescription = true;
  list.items = choices;
  list.activeItems = choices.filter((choice) => choice.id === current);
  list.show();
  return new Promise<Choice | undefined>((resolve) => {
    list.onDidAccept(() => resolve(list.selectedItems[0]));
    list.onDidHide(() => resolve(undefined));
  }).finally(() => {
    list.dispose();
  });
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
      server.onDidChangeFigures,
      vscode.window.onDidChangeActiveTextEditor,
      vscode.languages.onDidChangeDiagnostics,
    ];
    this.listeners = events.map((event) => event(() => this.refreshSoon()));
  }

  async pick(): Promise<void> {
    if (!this.server.wasStarted) await this.server.restart();
    const list = await this.server.ask("listGpus", { uri: activeUri() });
    if (list === undefined) return this.server.restart();
    const choices: Choice[] = [
      ...list.gpus.map((gpu) => ({ id: gpu.id, label: gpu.name, description: describe(gpu) })),
      { id: undefined, label: "The project's default", description: "from warplens.toml or compile_commands.json" },
    ];
    const choice = await choose(choices, list.current);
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
