// The language server's process, and the settings that it is sent.

import * as vscode from "vscode";
import {
  DidChangeConfigurationNotification,
  ExecuteCommandRequest,
  LanguageClient,
  type LanguageClientOptions,
  RevealOutputChannelOn,
  type StaticFeature,
} from "vscode-languageclient/node";

import { SELECTOR } from "./documents";
import { locate } from "./locate";

/** A document, or one kernel in it. */
export interface Target {
  uri: string;
  kernel?: string;
}

export interface Report {
  html: string;
  kernel: string | null;
}

export interface Gpu {
  id: string;
  name: string;
  arch: string;
  fp32_gflops: number | null;
  bandwidth_gb_s: number | null;
}

/** What the extension does in its own way when the server's commands are called. */
export interface Views {
  showKernel: (target: Target) => Promise<void>;
  showRule: (rule: string) => Promise<void>;
  linkRules: (diagnostics: vscode.Diagnostic[]) => vscode.Diagnostic[];
}

const FOLLOWS_FIGURES: StaticFeature = {
  fillClientCapabilities: (capabilities) => (capabilities.experimental = { warplensFiguresChanged: true }),
  initialize: () => undefined,
  getState: () => ({ kind: "static" }),
  clear: () => undefined,
};

interface Answers {
  htmlReport: Report;
  explain: { markdown: string };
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
  private readonly changed = new vscode.EventEmitter<void>();
  /** The server has started, or has counted again for other settings, headers or launches. */
  readonly onDidChangeFigures = this.changed.event;

  constructor(
    private readonly extensionFolder: string,
    private readonly views: Views,
  ) {}

  /** Restarts take turns, so that there are never two servers. */
  restart(): Promise<void> {
    this.wasStarted = true;
    this.lastRestart = this.lastRestart.then(async () => {
      await this.stop();
      await this.start().catch((error: unknown) => void this.reportFailure(error));
      this.changed.fire();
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
  async ask<Name extends keyof Answers>(name: Name, argument: Partial<Target> | { rule: string }): Promise<Answers[Name] | undefined> {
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
    this.client.registerFeature(FOLLOWS_FIGURES);
    this.client.onNotification("warplens/figuresChanged", () => this.changed.fire());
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
        handleDiagnostics: (uri, diagnostics, next) => next(uri, this.views.linkRules(diagnostics)),
        executeCommand: (command, args, next): unknown => {
          if (command === "warplens.showKernel") return this.views.showKernel(args[0] as Target);
          if (command === "warplens.showRule") return this.views.showRule((args[0] as { rule: string }).rule);
          return next(command, args);
        },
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
