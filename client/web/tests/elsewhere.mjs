// Other machines: `box` is a host with two cards, and a second of `cloud` costs 1.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import {
  becomes,
  column,
  eventually,
  follow,
  jobctl,
  open,
  page,
  picture,
  press,
  query,
  region,
  scene,
  sees,
  shell,
  show,
  waitFor,
} from "./browser.mjs";

const stat = (label) =>
  page.locator(".stat").filter({ hasText: label }).locator("dd").first().textContent();

scene("each provider has its tiles, and spending grows while a paid run lasts", async () => {
  const paid = shell(waitFor("end"), "--provider", "cloud", "--name", "paid");
  const far = shell(waitFor("end"), "--provider", "box", "--gpus", 1, "--name", "far");
  await page.goto("/");
  const card = region("box").getByRole("listitem").filter({ hasText: "Tesla T4" });
  for (const text of [far, "64%", "booked"]) await sees(text, card);
  for (const text of [paid, "Machines on demand", "1 / 2"]) await sees(text, region("cloud"));
  await sees("jobctl-provider-absent", region("absent"));
  const order = await page.locator(".providers h2").allTextContents();
  assert.deepEqual(order, ["local", "box", "cloud", "absent"]);
  assert.equal(await region("absent").getByRole("listitem").count(), 0);
  await becomes(() => stat("Free GPUs"), "2 of 3");
  await sees("1 run unpriced");
  await sees(/^spent \d/, region("cloud"));
  const before = Number(await stat("Spent in all"));
  await eventually(async () => assert.ok(Number(await stat("Spent in all")) > before));
  await picture("providers");

  open("end");
  jobctl("wait", paid, far);
  const total = () => show(paid).cost.toFixed(2);
  await eventually(async () => {
    assert.deepEqual([await stat("Spent in all"), await stat("Spent in 24 h")], [total(), total()]);
  });
  await sees(`spent ${total()}`, region("cloud"));
  await sees("Nothing runs here", card);
  await page.goto("/runs?col=cost&sort=cost");
  await becomes(() => column("Runs", "Cost"), [total(), ""]);
});

scene("the log is that of the chosen attempt and node", async () => {
  const tries = `${process.cwd()}/../tries-$NODE_RANK`;
  const script = `n=$(($(cat ${tries} 2>/dev/null) + 1)); echo attempt $n on node $NODE_RANK
    echo $n > ${tries}; ${waitFor("tries-0")}; ${waitFor("tries-1")}; [ $n = 2 ]`;
  const run = shell(script, "--provider", "cloud", "--nodes", 2, "--retries", 1);
  await page.goto(`/runs/${run}?tab=log`);
  const log = () => page.getByRole("log").textContent();
  await becomes(log, "attempt 2 on node 0");
  await page.getByLabel("Node").press("ArrowDown");
  await becomes(log, "attempt 2 on node 1");
  assert.ok(await page.getByLabel("Node").evaluate((one) => one === document.activeElement));
  await page.getByLabel("Attempt").selectOption("1");
  await becomes(log, "attempt 1 on node 1");
  await becomes(() => [query().get("attempt"), query().get("node")], ["1", "1"]);
  await page.reload();
  await becomes(log, "attempt 1 on node 1");
  const download = await page.getByRole("link", { name: "Download" }).getAttribute("href");
  assert.equal(
    await page.evaluate(async (url) => (await fetch(url)).text(), download),
    "attempt 1 on node 1\n",
  );
  await picture("log");
  await follow("Details");
  await becomes(() => column("Attempts", "State"), ["failed", "succeeded"]);
  await picture("details");
});

scene("a sweep is paused, resumed and cancelled from its page", async () => {
  const trial = `eval "$1"; ${waitFor("trial-$x")}; echo loss=$x`;
  writeFileSync("trial.sh", trial);
  writeFileSync(
    "sweep.yaml",
    JSON.stringify({
      method: "grid",
      // biome-ignore lint/suspicious/noTemplateCurlyInString: the sweep file's own syntax
      command: ["sh", "trial.sh", "${args_no_hyphens}"],
      metric: { name: "loss", goal: "minimize" },
      providers: ["cloud"],
      parameters: { x: { values: [1, 2, 3, 4, 5, 6] } },
    }),
  );
  const sweep = jobctl("sweep", "sweep.yaml");
  const shownState = () => page.locator(".title .state").textContent();
  const trials = async () => (await column("Trials", "State")).sort().join(" ");
  await page.goto(`/sweeps/${sweep}`);
  await becomes(trials, "running running");
  await press("Pause");
  await becomes(shownState, "paused");
  open("trial-1");
  open("trial-2");
  await becomes(trials, "succeeded succeeded");
  assert.ok(Number(await stat("Cost")) > 0);
  await picture("sweep");
  await press("Resume");
  await becomes(trials, "running running succeeded succeeded");
  await press("Cancel");
  await press("Go back");
  assert.equal(JSON.parse(jobctl("sweep", "status", sweep, "--json")).state, "running");
  await press("Cancel");
  await press("Cancel the sweep");
  await becomes(trials, "cancelled cancelled succeeded succeeded");
  await becomes(shownState, "cancelled");
  assert.equal(await page.getByRole("button", { name: /^(Pause|Resume|Cancel)$/ }).count(), 0);
});
