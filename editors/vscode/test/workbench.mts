// VS Code in a browser: code-server, with the packaged extension installed, driven through Chromium.

import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import * as path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { type Browser, chromium, type Locator, type Page } from "playwright-core";

const PATIENCE_MS = 180_000;

export const BROWSER_FLAGS = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];

export interface Place {
  line: number;
  before: string;
}

export async function until(what: string, condition: () => boolean | Promise<boolean>): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${what}`);
    await sleep(100);
  }
}

export function write(file: string, text: string, mode = 0o644): void {
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(file, text, { mode });
}

/** Keys are lost while the workbench is busy or moves the focus, so they are pressed again until they have their effect. */
export async function insist(act: () => Promise<void>, effect: Locator): Promise<void> {
  const succeeds = async (): Promise<boolean> => {
    await act();
    await effect.first().waitFor({ timeout: 10_000 });
    return true;
  };
  await until(String(effect), () => succeeds().catch(() => false));
}

export class Workbench {
  page!: Page;
  private server: ChildProcess | undefined;
  private browser: Browser | undefined;

  /** Opens the current folder, which is not trusted. No `warplens` is on the editor's PATH. */
  async start(codeServer: string, browser: string, settings: object, userSettings: object): Promise<void> {
    const data = path.join(homedir(), "code");
    const folders = ["--user-data-dir", data, "--extensions-dir", path.join(data, "extensions")];
    const lacksServer = (folder: string): boolean => !existsSync(path.join(folder, "warplens"));
    const PATH = (process.env.PATH ?? "").split(path.delimiter).filter(lacksServer).join(path.delimiter);
    const env = { ...process.env, PATH, EXTENSIONS_GALLERY: "{}" };
    const vsix = path.join(homedir(), "warplens.vsix");
    execFileSync("npm", ["run", "package", "--", "--out", vsix], { cwd: path.dirname(import.meta.dirname) });
    execFileSync(codeServer, [...folders, "--install-extension", vsix], { env });
    write(path.join(data, "Machine", "settings.json"), JSON.stringify(settings));
    write(path.join(data, "User", "settings.json"), JSON.stringify(userSettings));

    const flags = "--bind-addr 127.0.0.1:0 --auth none --disable-proxy --disable-telemetry --disable-update-check";
    this.server = spawn(codeServer, [...folders, ...flags.split(" ")], { env, detached: true, stdio: ["ignore", "pipe", "ignore"] });
    let log = "";
    this.server.stdout?.on("data", (chunk: Buffer) => (log += chunk.toString()));
    const address = (): string | undefined => /listening on (http:\/\/127\.0\.0\.1:\d+\/)/.exec(log)?.[1];
    await until("code-server", () => address() !== undefined);

    this.browser = await chromium.launch({ executablePath: browser, args: BROWSER_FLAGS, timeout: PATIENCE_MS });
    this.page = await this.browser.newPage({ viewport: { width: 1200, height: 760 } });
    this.page.setDefaultTimeout(PATIENCE_MS);
    await this.page.goto(`${address() ?? ""}?folder=${encodeURIComponent(process.cwd())}`);
    await this.page.locator(".explorer-item").first().waitFor();
  }

  async stop(): Promise<void> {
    // The launcher is a script, so its whole process group is ended.
    if (this.server?.pid !== undefined) process.kill(-this.server.pid, "SIGKILL");
    await this.browser?.close();
  }

  shown(selector: string, hasText: string | RegExp = ""): Locator {
    return this.page.locator(selector).filter({ hasText, visible: true });
  }

  async press(...keys: string[]): Promise<void> {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  /** Types into the quick input, and takes the row with this text. */
  async pick(open: () => Promise<void>, typed: string, row: string): Promise<void> {
    const wanted = this.shown(".quick-input-list .monaco-list-row.focused", row);
    await insist(async () => {
      await this.press("Escape");
      await open();
      await this.shown(".quick-input-box input").fill(typed, { timeout: 10_000 });
    }, wanted);
    await this.press("Enter");
    await wanted.waitFor({ state: "hidden" });
  }

  async command(title: string): Promise<void> {
    await this.pick(() => this.press("F1"), `>${title}`, title);
  }

  /** In place of all that is open, so that whatever is on the screen belongs to this file. */
  async open(file: string): Promise<void> {
    await this.command("View: Close All Editors");
    await this.page.locator(".editor-instance .monaco-editor").first().waitFor({ state: "hidden" });
    await insist(() => this.shown(".explorer-item", file).dblclick(), this.shown(`.monaco-editor[data-uri$="/${file}"]`));
  }

  async goTo({ line, before }: Place): Promise<void> {
    const column = before.length + 1;
    await this.pick(() => this.press("F1"), `:${line}:${column}`, `line ${line}`);
  }

  async hover(place: Place, shows: string): Promise<void> {
    await this.goTo(place);
    await insist(() => this.press("Escape", "Control+k", "Control+i"), this.shown(".monaco-hover", shows));
  }

  /** Set WARPLENS_SCREENSHOTS to a folder to keep them. */
  async screenshot(name: string): Promise<void> {
    const folder = process.env.WARPLENS_SCREENSHOTS;
    if (folder !== undefined) await this.page.screenshot({ path: path.join(folder, `${name}.png`) });
  }
}
