// Works through the cases that editors/tests describes, then tries the status bar, the report and workspace trust.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import * as path from "node:path";

import { insist, type Place, until, Workbench, write } from "./workbench.mts";

interface Case {
  file: string;
  finding: Place;
  message: string;
  hover: Place;
  hover_shows: string;
  fix: { title: string; result: string } | null;
}

const [casesFile = "", codeServer = "", browser = "", server = ""] = process.argv.slice(2);
const cases = JSON.parse(readFileSync(casesFile, "utf8")) as Case[];
const code = new Workbench();

/** A program that only notes that it was run. */
function standIn(file: string): { file: string; hasRun: () => boolean } {
  write(file, `#!/bin/sh\n: > '${file}.ran'\nexit 1\n`, 0o755);
  return { file, hasRun: () => existsSync(`${file}.ran`) };
}

async function installsTheMissingServer(): Promise<void> {
  await code.open("matmul.cu");
  const message = code.shown(".notification-toast", "cargo install");
  await message.waitFor();
  await code.screenshot("missing");
  const folder = path.join(homedir(), ".local", "bin");
  mkdirSync(folder, { recursive: true });
  symlinkSync(server, path.join(folder, "warplens"));
  await code.command("warplens: Restart Server");
  await code.shown(".codelens-decoration", "occupancy").waitFor();
  await code.command("Notifications: Clear All Notifications");
}

async function workThrough({ file, finding, message, hover, hover_shows, fix }: Case): Promise<void> {
  await code.open(file);
  const squiggle = code.page.locator(".monaco-editor .squiggly-warning").first();
  await squiggle.waitFor({ state: "attached" });
  await code.hover(finding, message);
  await code.screenshot(`${file}-finding`);
  await code.hover(hover, hover_shows);
  await code.screenshot(`${file}-hover`);
  if (fix === null) return;
  await code.goTo(finding);
  await insist(() => code.press("Escape", "Control+."), code.shown(".action-widget .monaco-list-row.focused", fix.title));
  await code.screenshot(`${file}-fix`);
  await code.press("Enter");
  await code.shown(".tab.dirty").waitFor();
  await squiggle.waitFor({ state: "detached" });
  await code.press("Control+s");
  await code.shown(".tab.dirty").waitFor({ state: "hidden" });
  await until(`${file} to be saved`, () => readFileSync(file, "utf8") === fix.result);
}

async function picksAGpu(kernel: Case): Promise<void> {
  await code.open(kernel.file);
  write("warplens.toml", 'gpu = "h200"\n');
  await insist(() => code.shown(".statusbar-item", "H200").click(), code.shown(".quick-input-list .monaco-list-row.focused", "H200"));
  await code.pick(() => code.shown(".statusbar-item", "H200").click(), "4090", "RTX 4090");
  await code.shown(".statusbar-item", "RTX 4090").waitFor();
  await code.hover(kernel.hover, "RTX 4090");
}

async function opensTheReport(): Promise<void> {
  const report = code.page.frameLocator("iframe.webview").frameLocator("#active-frame");
  const heading = report.locator(".kernel h2");
  await code.open("scale.cuh");
  await code.command("warplens: Open Report");
  await heading.filter({ hasText: "scale" }).waitFor();
  await insist(() => code.shown(".explorer-item", "matmul.cu").dblclick(), code.shown(".tab.active", "matmul.cu"));
  await insist(() => code.shown(".codelens-decoration a").click(), code.shown(".tab", "warplens: matmul"));
  await heading.filter({ hasText: "matmul" }).waitFor();
  await report.locator("#kernels input").waitFor();
  await code.screenshot("report");

  await code.pick(() => code.shown(".statusbar-item", "RTX 4090").click(), "t4", "T4");
  await report.locator("header", { hasText: "T4" }).waitFor();
  await code.command("Preferences: Toggle between Light/Dark Themes");
  await report.locator("body.vscode-dark").waitFor();
  assert.equal(await report.locator("body").evaluate((body) => getComputedStyle(body).colorScheme), "dark");
  await code.screenshot("report-dark");

  const text = readFileSync("matmul.cu", "utf8");
  write("matmul.cu", text.replaceAll("matmul", "product"));
  await heading.filter({ hasText: "product" }).waitFor();
  write("matmul.cu", text);
}

async function explainsARule({ file, finding, message }: Case): Promise<void> {
  const page = code.page.frameLocator("iframe.webview").frameLocator("#active-frame").locator("h1, h2", { hasText: "uncoalesced-access" });
  await code.open(file);
  await code.hover(finding, message);
  await code.shown(".monaco-hover a", "uncoalesced-access").click();
  await page.waitFor();
  await code.open(file);
  await code.goTo(finding);
  await insist(() => code.press("Escape", "Control+."), code.shown(".action-widget .monaco-list-row", "Explain uncoalesced-access"));
  await code.press("ArrowDown");
  await code.shown(".action-widget .monaco-list-row.focused", "Explain").waitFor();
  await code.press("Enter");
  await page.waitFor();
  await code.screenshot("rule");
}

async function trustsTheWorkspace(): Promise<void> {
  await code.command("Workspaces: Manage Workspace Trust");
  await code.page.locator(".workspace-trust-editor").getByRole("button", { name: /^Trust\b/ }).first().click();
  await code.shown(".statusbar-item", "Restricted Mode").waitFor({ state: "hidden" });
  await code.open("matmul.cu");
}

const compiler = standIn(path.join(homedir(), "nvcc"));
const fromCheckout = standIn(path.resolve("tools", "nvcc"));
write(".vscode/settings.json", JSON.stringify({ "warplens.path": fromCheckout.file, "warplens.compiler": fromCheckout.file }));
try {
  await code.start(codeServer, browser, { "warplens.compiler": compiler.file }, {
    "security.workspace.trust.startupPrompt": "never",
    "security.workspace.trust.banner": "never",
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "chat.disableAIFeatures": true,
    "extensions.ignoreRecommendations": true,
    "files.autoSave": "off",
    "git.enabled": false,
    "workbench.colorTheme": "Default Light Modern",
  });
  await installsTheMissingServer();
  for (const each of cases) await workThrough(each);
  await explainsARule(cases.find((each) => each.file === "scatter.ptx") as Case);
  await picksAGpu(cases[0] as Case);
  await opensTheReport();
  assert(!compiler.hasRun(), "the compiler ran in an untrusted workspace");
  await trustsTheWorkspace();
  await until("the compiler to run", compiler.hasRun);
  assert(!fromCheckout.hasRun(), "the workspace's settings chose a program");
} catch (error) {
  await code.screenshot("failure").catch(() => undefined);
  throw error;
} finally {
  await code.stop();
}
