// The language server's process, and the settings that it is sent.

import * as vscode from "vscode";
import {
  DidChangeConfigurationNotification,
  ExecuteCommandRequest,
  LanguageClient,
  type LanguageClientOptions,
  RevealOutputChannelOn,
} from "vscode-languageclient/node";

import { SELECTOR } from "./documents";
import { locate } from "./locate";

/** A document, or one kernel in it. */
export interface Target {
  uri: string;
  kernel?: string;
}

export interface Gpu {
  id: string;
  name: string;
  arch: string;
  fp32_gflops: number | null;
  bandwidth_gb_s: number | null;
}

interface Answers {
  htmlReport: { html: string };
  listGpus: { current: string; gpus: Gpu[] };
}

/** A compiler reads the workspace's files with the user's rights, so it needs the workspace to be trusted. */
function settings(): Record<string, unknown> {
  const section = vscode.workspace.getConfiguration().get<Record<string, unknown>>("warplens");
  return { ...section, ...(vscode.workspace.isTrusted ? {} : { compiler: "" }) };
}

export class Server {
  wasStarted = false;
  private client: LanguageClient | undefined;
  private lastRestart = Promise.resolve();
  private readonly log = vscode.window.createOutputChannel("warplens", { log: true });
  private readonly restarted = new vscode.EventEmitter<void>();
  readonly onDidRestart = this.restarted.event;

  constructor(
    private readonly extensionFolder: string,
    private readonly showKernel: (target: Target) => Promise<void>,
  ) {}

  /** Restarts take turns, so that there are never two servers. */
  restart(): Promise<void> {
    this.wasStarted = true;
    this.lastRestart = this.lastRestart.then(async () => {
      await this.stop();
      await this.start().catch((error: unknown) => void this.reportFailure(error));
      this.restarted.fire();
    });
    return this.lastRestart;
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    // It fails if the process has gone already.
    await client?.dispose().catch(() => undefined);
  }

  /** Nothing if the server is not running. */
  async ask<Name extends keyof Answers>(name: Name, argument: Partial<Target>): Promise<Answers[Name] | undefined> {
    await this.lastRestart;
    if (!this.client?.isRunning()) return undefined;
    const params = { command: `warplens.${name}`, arguments: [argument] };
    return (await this.client.sendRequest(ExecuteCommandRequest.type, params)) as Answers[Name];
  }

  async announceSettings(): Promise<void> {
    const params = { settings: { warplens: settings() } };
    await this.client?.sendNotification(DidChangeConfigurationNotification.type, params);
  }

  private async start(): Promise<void> {
    const configured = vscode.workspace.getConfiguration("warplens").get("path", "");
    const command = locate(configured.trim(), this.extensionFolder);
    this.client = new LanguageClient("warplens", "warplens", { command, args: ["lsp"] }, this.options());
    await this.client.start();
  }

  private options(): LanguageClientOptions {
    return {
      documentSelector: SELECTOR,
      outputChannel: this.log,
      revealOutputChannelOn: RevealOutputChannelOn.Never,
      initializationOptions: settings,
      middleware: {
        // Left to itself, the client would send the settings as they are written.
        workspace: {
          configuration: (params) => params.items.map(settings),
          didChangeConfiguration: () => this.announceSettings(),
        },
        executeCommand: (command, args, next): unknown =>
          command === "warplens.showKernel" ? this.showKernel(args[0] as Target) : next(command, args),
      },
    };
  }

  private async reportFailure(error: unknown): Promise<void> {
    const message = error instanceof Error ? error.message : String(error);
    const choice = await vscode.window.showErrorMessage(message, "Open Settings", "Try Again");
    if (choice === "Try Again") await this.restart();
    if (choice === "Open Settings") await vscode.commands.executeCommand("workbench.action.openSettings", "warplens.path");
  }
}
