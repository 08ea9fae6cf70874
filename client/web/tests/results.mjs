// The views of finished work: runs, compare, the leaderboard and a sweep.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import {
  becomes,
  column,
  drag,
  eventually,
  follow,
  ink,
  jobctl,
  page,
  press,
  query,
  region,
  scene,
  sees,
} from "./browser.mjs";

const training = `for word; do eval "$word"; done
awk -v lr=$lr -v seed=\${seed:-0} 'BEGIN { for (s = 1; s <= 9; s++)
  print "step=" s, "loss=" (lr * 2 ^ (9 - s)), "val_acc=" (1 - lr + seed / 100), "wobble=" s % 2 }'
`;
writeFileSync("train.sh", training);
const command = ["--", "sh", "train.sh", "lr={lr}", "seed={seed}"];
const submit = (...options) => jobctl("submit", "--wait", ...options, ...command).split("\n");
const [best] = submit(
  "--name",
  "net",
  "--group",
  "study",
  "--grid",
  "lr=0.1,0.105,0.5",
  "--seeds",
  3,
);
writeFileSync("train.sh", `${training}echo edited\n`);
const [edited] = submit("--name", "edited", "--param", "lr=0.3", "--seed", 0);
writeFileSync(
  "sweep.yaml",
  JSON.stringify({
    name: "search",
    method: "random",
    seed: 1,
    run_cap: 24,
    // biome-ignore lint/suspicious/noTemplateCurlyInString: the sweep file's own syntax
    command: ["sh", "trial.sh", "${args_no_hyphens}"],
    metric: { name: "error", goal: "minimize" },
    early_terminate: { type: "hyperband", min_iter: 1, eta: 2 },
    parameters: { rate: { min: 0.1, max: 0.9 }, kind: { values: ["adam", "sgd"] } },
  }),
);
writeFileSync(
  "trial.sh",
  'for word; do eval "$word"; done; for s in 1 2 3; do echo step=$s error=$rate; sleep 0.2; done',
);
const sweep = jobctl("sweep", "sweep.yaml");

/** A menu takes the focus, and heeds Escape, only after it has been drawn. */
async function openMenu(name) {
  await press(name);
  await page.locator(".menu-body input:focus").waitFor();
}

scene("the runs table filters, sorts and chooses columns, all in the URL", async () => {
  await follow("Runs");
  await page.getByLabel("Group").selectOption("study");
  await page.getByLabel("Filter runs").fill("val_acc>0.8");
  await sees("1–6 of 6");
  await openMenu("Columns");
  await page.getByLabel("Provider", { exact: true }).last().check();
  await page.getByLabel("Submitted").uncheck();
  await page.keyboard.press("Escape");
  await press("val_acc");
  const sorted = ["0.92", "0.915", "0.91", "0.905", "0.9", "0.895"];
  await becomes(() => column("Runs", "val_acc"), sorted);
  await becomes(() => query().get("sort"), "metrics.val_acc");
  await page.reload();
  await becomes(() => column("Runs", "val_acc"), sorted);
  assert.deepEqual(await column("Runs", "Provider"), Array(6).fill("local"));
  assert.equal(await page.getByRole("columnheader", { name: "Submitted" }).count(), 0);
  await page.getByLabel("Filter runs").fill("nothing-like-it");
  await sees("No run matches");
});

scene("the keyboard alone goes from the table to a comparison", async () => {
  await page.goto("/");
  await sees("Free GPUs");
  await page.keyboard.press("2");
  await sees("Columns");
  await page.keyboard.type("/lr=0.5\n");
  await sees("1–3 of 3");
  await page.keyboard.type("jxjjx", { delay: 30 });
  await sees("2 chosen");
  await page.getByRole("main").getByRole("link", { name: "Compare" }).press("Enter");
  await sees("seed", region("Differences"));
  await page.keyboard.press("?");
  await sees("Next and previous row", page.getByRole("dialog"));
  await page.keyboard.press("Escape");
  await page.goBack();
  await sees("2 chosen");
});

scene("compare overlays curves, and shows what differs between two", async () => {
  await page.goto(`/compare?run=${best}`);
  await openMenu("Add runs");
  await page.getByLabel("Find a run").fill("edited");
  await page.getByRole("checkbox", { name: edited }).check();
  await page.keyboard.press("Escape");
  const loss = page.getByRole("figure", { name: "loss" });
  await eventually(async () => assert.ok((await ink(loss, 1)).top < (await ink(loss, 0)).top));
  await loss.locator(".u-over").hover({ position: { x: 1, y: 50 } });
  await becomes(() => loss.locator(".tooltip strong").allTextContents(), ["25.6", "76.8"]);
  const row = region("Differences")
    .getByRole("row")
    .filter({ hasText: /^paramslr/ });
  assert.deepEqual(await row.getByRole("cell").allTextContents(), ["params", "lr", "0.1", "0.3"]);
  await sees("+echo edited", region("Code"));
  await press(`Leave out ${edited}`);
  await region("Differences").waitFor({ state: "detached" });
});

scene("a log scale straightens a decay, and smoothing calms a wobble", async () => {
  await page.goto(`/runs/${best}`);
  const [loss, wobble] = ["loss", "wobble"].map((name) => page.getByRole("figure", { name }));
  const height = async () => ink(wobble).then(({ top, bottom }) => bottom - top);
  await eventually(async () =>
    assert.ok((await ink(loss)).middle > 0.65 && (await height()) > 0.7),
  );
  await page.getByLabel("Smoothing").fill("0.9");
  await eventually(async () => assert.ok((await height()) < 0.5));
  await page.goto(`/runs/${best}?log=1`);
  await eventually(async () => assert.ok(Math.abs((await ink(loss)).middle - 0.46) < 0.08));
});

scene(
  "the leaderboard has means, intervals, ties and the command line's CSV",
  async () => {
    await page.goto("/leaderboard?group=study");
    await becomes(() => column("Ranking", "val_acc"), ["0.91", "0.905", "0.51"]);
    assert.deepEqual(await column("Ranking", "Vs best"), ["best", "tied", "worse"]);
    assert.equal((await column("Ranking", "95% interval"))[0], "0.8852 to 0.9348");
    const [download] = await Promise.all([page.waitForEvent("download"), follow("Export CSV")]);
    const printed = jobctl("rank", "--metric", "val_acc", "--group", "study", "--csv");
    assert.equal(readFileSync(await download.path(), "utf8").trim(), printed);
    await page.getByLabel("Metric").selectOption("wobble");
    await press("Higher");
    await sees(/same value/, page.getByRole("table"));
  },
  /status of 400/,
);

scene("a sweep shows its progress, its trials and what mattered", async () => {
  const {
    states,
    best: winner,
    importances,
  } = JSON.parse(jobctl("sweep", "status", sweep, "--wait", "--json"));
  assert.ok(states.stopped > 0);
  await follow("Sweeps");
  await follow(`search ${sweep}`);
  await becomes(async () => (await column("Trials", "Run"))[0], winner.run);
  await eventually(async () => assert.ok(await ink(region("Best so far"))));
  await sees(`${Math.round(100 * importances[0].share)}%`, region("What mattered"));
  assert.deepEqual(await column("Trials by provider", "Stopped"), [String(states.stopped)]);
  assert.equal(await page.locator("path.trial").count(), 24);
  assert.equal(await page.locator("path.trial.stopped").count(), states.stopped);

  await drag(page.getByLabel("Narrow by kind"), [0.5, 0.4], [0.5, -0.1]);
  await becomes(async () => [...new Set(await column("Trials", "kind"))], ["sgd"]);
  await press("Clear ranges");
  await page.getByLabel("Narrow by rate").press("Enter");
  await eventually(async () => assert.ok(Math.min(...(await column("Trials", "rate"))) > 0.5));
  await press("Clear ranges");
  await page.getByLabel("State").selectOption("stopped");
  await becomes(async () => (await column("Trials", "Run")).length, states.stopped);
});

scene("every view fits a narrow window, and is dark when the system is", async () => {
  const brightness = () =>
    page.evaluate(() =>
      Number(/\d+/.exec(getComputedStyle(document.documentElement).backgroundColor)),
    );
  await page.setViewportSize({ width: 375, height: 700 });
  await page.emulateMedia({ colorScheme: "dark" });
  for (const [path, text] of [
    ["/", "Finished"],
    ["/runs", "edited"],
    [`/runs/${best}`, "9 points"],
    [`/runs/${best}?tab=fingerprint`, "logical_cores"],
    [`/runs/${best}?tab=details`, "CPU time"],
    [`/compare?run=${best}&run=${edited}`, "+echo edited"],
    ["/leaderboard?metric=val_acc", "95% interval"],
    [`/sweeps/${sweep}`, "Parallel coordinates"],
  ]) {
    await page.goto(path);
    await sees(text);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), path);
    assert.ok((await brightness()) < 50, path);
  }
  await press("Use the light theme");
  await page.reload();
  await eventually(async () => assert.ok(await ink(region("Best so far"))));
  assert.ok((await brightness()) > 200);
});
