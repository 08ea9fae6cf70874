// Chromium and the command line, for a user whose environment pytest has set up.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

export function jobctl(...words) {
  return execFileSync("jobctl", words.map(String), { encoding: "utf8", stdio: "pipe" }).trim();
}

export const show = (run) => JSON.parse(jobctl("show", "--json", run));
export const shell = (script, ...options) => jobctl("submit", ...options, "--", "sh", "-c", script);
export const waitFor = (file) => `until [ -e ${process.cwd()}/../${file} ]; do sleep 0.1; done`;

export const open = (file) => writeFileSync(`../${file}`, "");

/** Retries until `check` no longer throws. */
export async function eventually(check) {
  for (const deadline = Date.now() + 30_000; ; await sleep(50)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

export const becomes = (read, expected) =>
  eventually(async () => assert.deepEqual(await read(), expected));

const entrance = /http:\S+/.exec(jobctl("dashboard", "--no-open"))[0];
export const { origin } = new URL(entrance);

export const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
  ],
});
after(() => browser.close());

const context = await browser.newContext({ baseURL: origin, locale: "en-US" });
context.setDefaultTimeout(30_000);
// A bundle to try in place of the daemon's own, which saves linking the daemon.
if (process.env.JOBCTL_TEST_PAGE) {
  await context.route(/\/app\.(js|css)$/, (route) =>
    route.fulfill({ path: process.env.JOBCTL_TEST_PAGE + new URL(route.request().url()).pathname }),
  );
}

export const page = await context.newPage();
const faults = [];
page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
page.on("pageerror", (error) => faults.push(error.stack));
page.on("dialog", (dialog) => faults.push(`a script opened ${dialog.message()}`));
context.on("request", (request) => {
  if (new URL(request.url()).origin !== origin) faults.push(`a request went to ${request.url()}`);
});
await page.goto(entrance);

/** Also fails on any error in the console, which is where CSP reports, unless it is `expected`. */
export function scene(name, steps, expected = /(?!)/) {
  test(name, async () => {
    await page.setViewportSize({ width: 1360, height: 860 });
    const before = faults.length;
    await steps();
    assert.deepEqual(
      faults.slice(before).filter((fault) => !expected.test(fault)),
      [],
    );
  });
}

/** For a look at the page as it is now, in each theme and narrow, if a folder is named. */
export async function picture(name) {
  const folder = process.env.JOBCTL_TEST_PICTURES;
  const looks = { narrow: ["light", 390], dark: ["dark", 1360], light: ["light", 1360] };
  for (const [look, [colorScheme, width]] of folder ? Object.entries(looks) : []) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 860 });
    await sleep(500);
    await page.screenshot({ path: `${folder}/${name}-${look}.png`, fullPage: true });
  }
}

export const sees = (text, within = page) => within.getByText(text).first().waitFor();
export const press = (name, within = page) =>
  within.getByRole("button", { name, exact: true }).click();
export const follow = (name, within = page) =>
  within.getByRole("link", { name, exact: true }).click();
export const region = (name) => page.getByRole("region", { name, exact: true });
export const query = () => new URL(page.url()).searchParams;

/** The texts in one column of a table. */
export function column(table, title) {
  return page.getByRole("table", { name: table, exact: true }).evaluate((element, wanted) => {
    const index = [...element.rows[0].cells].findIndex((cell) => cell.title === wanted);
    return [...element.tBodies[0].rows].map((row) => row.cells[index]?.textContent);
  }, title);
}

/** Where a chart has pixels of a series' colour, in shares of its canvas; null if nowhere. */
export function ink(chart, series = 0) {
  return chart.locator("canvas").evaluate((canvas, index) => {
    const hex = getComputedStyle(canvas).getPropertyValue(`--series-${index}`).trim();
    const colour = [1, 3, 5].map((at) => Number.parseInt(hex.slice(at, at + 2), 16));
    const { data, width, height } = canvas
      .getContext("2d")
      .getImageData(0, 0, canvas.width, canvas.height);
    const rows = [];
    for (let at = 0; at < data.length; at += 4) {
      const isInk =
        data[at + 3] > 150 && colour.every((part, which) => Math.abs(data[at + which] - part) < 12);
      if (isInk) rows.push(Math.floor(at / 4 / width) / height);
    }
    return rows.length
      ? { top: rows[0], middle: rows[rows.length >> 1], bottom: rows.at(-1) }
      : null;
  }, series);
}

export async function drag(target, [fromX, fromY], [toX, toY]) {
  await target.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await target.boundingBox();
  await page.mouse.move(x + fromX * width, y + fromY * height);
  await page.mouse.down();
  await page.mouse.move(x + toX * width, y + toY * height, { steps: 3 });
  await page.mouse.up();
}
