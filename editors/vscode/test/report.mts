// Tries the HTML report of the project that editors/tests/report.rs makes: 200 kernels, one of them with a race.

import assert from "node:assert/strict";
import * as path from "node:path";
import { pathToFileURL } from "node:url";

import { chromium, type Locator, type Page } from "playwright-core";

import { BROWSER_FLAGS, until } from "./workbench.mts";

const [file = "", executablePath = ""] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath, args: BROWSER_FLAGS });
const complaints: string[] = [];

async function open(width: number, colorScheme: "light" | "dark" = "light"): Promise<Page> {
  const page = await browser.newPage({ viewport: { width, height: 800 }, colorScheme });
  page.setDefaultTimeout(120_000);
  page.on("console", (message) => complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(error.message));
  await page.goto(pathToFileURL(file).href);
  const folder = process.env.WARPLENS_SCREENSHOTS;
  if (folder !== undefined) await page.screenshot({ path: path.join(folder, `report-${width}-${colorScheme}.png`) });
  return page;
}

const rows = (page: Page, list: string): Locator => page.locator(`#${list} tbody tr:not([hidden])`);

/** On the screen, and under neither the menu nor a file's name. */
async function isInSight(part: Locator): Promise<boolean> {
  return part.evaluate((element) => {
    const box = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(box.left + box.width / 2, box.top + 8));
  });
}

async function follow(link: Locator): Promise<Locator> {
  const href = (await link.getAttribute("href")) ?? "";
  await link.click();
  await until(`${href} to be in sight`, () => isInSight(link.page().locator(href)));
  return link.page().locator(href);
}

async function ranksSortsAndFilters(page: Page): Promise<void> {
  const [first = "", second = ""] = await rows(page, "findings").allTextContents();
  assert.match(first, /error\[missing-barrier\]/);
  assert.match(second, /column_19\d/);
  const saved = await page.locator("#findings .warning .saves").evaluateAll((cells) => cells.map((cell) => Number(cell.dataset.order)));
  assert.deepEqual(saved, [...saved].sort((a, b) => b - a));

  await page.locator("#findings select[name=rule]").selectOption("bank-conflict");
  assert.equal(await rows(page, "findings").count(), 1);
  await page.locator("#findings select[name=rule]").selectOption("");
  await page.locator("#findings input").fill("MANY.cu column_77");
  assert.equal(await rows(page, "findings").count(), 1);

  await page.locator("#kernels th.occupancy button").click();
  await page.locator("#kernels th.occupancy button").press("Enter");
  assert.match((await rows(page, "kernels").first().textContent()) ?? "", /narrow/);
  await page.locator("#kernels .tally button").click();
  assert.equal(await rows(page, "kernels").count(), 200);
}

async function linksLeadEverywhereAndBack(page: Page): Promise<void> {
  await page.locator("#findings input").fill("flip");
  const picture = await follow(rows(page, "findings").getByText("lanes", { exact: true }));
  assert.match((await picture.locator("figcaption").textContent()) ?? "", /32 wavefronts.*waits for its bank/);
  const line = await follow(picture.locator("a[href^='#line']"));
  const section = page.locator(".source", { has: line });
  assert(await isInSight(section.locator("h2")), "the file's name is out of sight");
  assert(await isInSight(section.locator("div", { hasText: "__syncthreads" })), "the line before is out of sight");
  await follow(line.locator("a.wasteful"));
  const kernel = await follow(section.locator(".note a[href^='#kernel']"));
  await page.locator("#findings input").fill("nothing has this");
  assert.match((await (await follow(kernel.locator("a[href^='#finding']"))).textContent()) ?? "", /bank-conflict/);
  const dead = await page.evaluate(() => [...document.querySelectorAll("a")].map((link) => link.getAttribute("href") ?? "").filter((href) => !document.getElementById(href.slice(1))));
  assert.deepEqual(dead, []);
}

async function plotsAreLegible(page: Page): Promise<void> {
  const overlaps = await page.locator(".roofline svg").evaluate((plot) => {
    const boxes = [...plot.querySelectorAll("circle, .name")].map((part) => part.getBoundingClientRect());
    const frame = plot.getBoundingClientRect();
    const clipped = [...plot.querySelectorAll("text")].filter((text) => text.getBoundingClientRect().right > frame.right);
    const covers = (a: DOMRect, b: DOMRect): boolean => Math.abs(a.x + a.width / 2 - b.x - b.width / 2) < Math.max(a.width, b.width) / 2 && Math.abs(a.y + a.height / 2 - b.y - b.height / 2) < Math.max(a.height, b.height) / 2;
    return clipped.length + boxes.filter((a, index) => boxes.slice(0, index).some((b) => covers(a, b))).length;
  });
  assert.equal(overlaps, 0);
  const curve = page.locator(".kernel", { has: page.locator("h2", { hasText: /^narrow$/ }) }).locator(".curves figcaption").first();
  assert.equal(await curve.textContent(), "50% at 32, the limit 100% at 64");
}

async function fits(page: Page): Promise<void> {
  const isTooWide = (): boolean => document.documentElement.scrollWidth > document.documentElement.clientWidth;
  assert(!(await page.evaluate(isTooWide)), "the lists are cut off");
  const line = await follow(page.locator("#finding-1 a[href^='#line']"));
  assert(((await line.locator("code").boundingBox())?.width ?? 0) > 300, "the source is squeezed");
  assert(!(await page.evaluate(isTooWide)), "the source is cut off");
}

async function followsTheTheme(page: Page): Promise<void> {
  const paper = (theme: string): Promise<string> =>
    page.evaluate((name) => ((document.body.className = name), getComputedStyle(document.body).backgroundColor), theme);
  const [system, light, dark] = [await paper(""), await paper("vscode-light"), await paper("vscode-dark")];
  assert(system === dark && dark !== light);
}

try {
  const page = await open(1280);
  assert.deepEqual(complaints, []);
  assert.equal(await page.locator("img, link, [src]").count(), 0);
  for (let tabs = 0; (await page.locator("#findings input:focus").count()) === 0; tabs++) {
    assert(tabs < 10, "the list is far away by keyboard");
    await page.keyboard.press("Tab");
  }
  await ranksSortsAndFilters(page);
  await linksLeadEverywhereAndBack(page);
  await plotsAreLegible(page);
  for (const width of [400, 840, 1920]) await fits(await open(width));
  await followsTheTheme(await open(1280, "dark"));
  assert.deepEqual(complaints, []);
} finally {
  await browser.close();
}
