// What `jobctl explain` finds, on the page.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import {
  becomes,
  eventually,
  jobctl,
  open,
  page,
  picture,
  press,
  region,
  scene,
  sees,
  shell,
  show,
  waitFor,
} from "./browser.mjs";

const explain = (...words) => JSON.parse(jobctl("explain", "--json", ...words));
const findings = page.getByRole("list", { name: "Findings" }).locator("> li");
const causes = () => findings.locator("summary strong").allTextContents();
const loss = page.getByRole("figure", { name: "loss" });

/** Its start and end, in shares of the width of `whole`. */
async function placeOf(part, whole) {
  const [inner, outer] = [await part.boundingBox(), await whole.boundingBox()];
  return [inner.x, inner.x + inner.width].map((x) => (x - outer.x) / outer.width);
}
const isNear = (value, wanted) => Math.abs(value - wanted) < 0.02;

// The rate counts only after a warm-up of 30 steps.
writeFileSync(
  "train.sh",
  `for word; do eval "$word"; done
awk -v lr=$lr 'BEGIN { loss = 2; for (s = 0; s <= 100; s++) {
  loss *= 1 - (s < 30 ? 0.01 : lr); print "step=" s, "loss=" loss, "acc=" (s < 60 ? s : s * (1 + lr)) / 200 } }'
`,
);
const train = (rate) => jobctl("submit", "--wait", "--", "sh", "train.sh", rate);

scene("two runs are explained on top, and their curves show where they part", async () => {
  const [a, b] = ["lr=0.01", "lr=0.05"].map(train);
  const told = explain(a, b, "--metric", "loss");
  await page.goto(`/compare?run=${a}&run=${b}`);
  await page.getByLabel("Judge by").selectOption("loss");
  await sees(told.verdict, region("Explanation"));
  assert.deepEqual(
    await causes(),
    told.findings.map(({ cause }) => cause),
  );
  await sees(/lr.*0\.01.*0\.05/, findings.first());
  await sees("What to do", findings.first());
  const top = async (part) => (await part.boundingBox()).y;
  assert.ok((await top(region("Explanation"))) < (await top(page.getByRole("table").first())));

  const mark = loss.locator(".mark");
  const markIsAt = (share) =>
    eventually(async () =>
      assert.ok(isNear((await placeOf(mark, loss.locator(".u-over")))[0], share)),
    );
  await sees("they part at step 30", mark);
  await markIsAt(0.3);
  assert.equal(await page.locator(".mark").count(), 1);
  await picture("explained");
  await loss.getByRole("application").press("+");
  await markIsAt(0.1);
  await loss.getByRole("application").press("+");
  await mark.waitFor({ state: "detached" });
  await press("Reset zoom");
  await markIsAt(0.3);
  await press(`Leave out ${b}`);
  await region("Explanation").waitFor({ state: "detached" });
  await mark.waitFor({ state: "detached" });
});

scene("a gap in speed is split into the hardware's share and the rest", async () => {
  const imported = (gpu, duration) => {
    writeFileSync(`${gpu}.log`, "step=1 loss=0.9\nstep=2 loss=0.8\nstep=3 loss=0.7\n");
    return jobctl("import", `${gpu}.log`, "--gpu", gpu, "--duration", duration);
  };
  const [quick, slow] = [imported("T4", "100s"), imported("K80", "1000s")];
  jobctl("wait", quick, slow);
  const { hardware_ratio: hardware } = explain(quick, slow).speed;
  const share = Math.log10(hardware);
  assert.ok(share > 0.1 && share < 0.5);
  for (const [a, b, words] of [
    [quick, slow, "B took 10× as long as A"],
    [slow, quick, "A took 10× as long as B"],
  ]) {
    await page.goto(`/compare?run=${a}&run=${b}`);
    await sees(words, region("Speed"));
    for (const [name, wanted] of [
      [`hardware: ${hardware.toFixed(1)}×`, [0, share]],
      [`unexplained: ${(10 / hardware).toFixed(1)}×`, [share, 1]],
    ]) {
      const bar = page.getByRole("img", { name });
      const place = await placeOf(bar.locator("span"), bar);
      assert.ok(isNear(place[0], wanted[0]) && isNear(place[1], wanted[1]), `${name} at ${place}`);
    }
  }
  await sees("code cannot be compared", region("Differences"));
  assert.equal(await region("Code").count(), 0);
  await picture("hardware");
  for (const [tab, text] of [
    ["log", "step=3"],
    ["artifacts", "No artifacts"],
    ["fingerprint", "K80"],
    ["details", "Peak process"],
  ]) {
    await page.goto(`/runs/${slow}?tab=${tab}`);
    await sees(text, page.locator("main > :not(.title)"));
  }
  assert.equal(await page.getByRole("button", { name: "Rerun" }).count(), 0);
  await picture("imported");
});

scene("each run's time is split into its phases", async () => {
  jobctl("pause");
  // The daemon stamps a point when it reads it, so the job waits for that.
  const startUp = `${waitFor("started")}; sleep 1; echo step=1 loss=1; ${waitFor("read")}`;
  const waiting = shell(`${startUp}; sleep 1; seq -f 'step=%.0f loss=1' 2 30`);
  await page.waitForTimeout(1000);
  jobctl("resume");
  await becomes(() => show(waiting).state, "running");
  open("started");
  await becomes(() => show(waiting).metrics, { loss: 1 });
  open("read");
  const brief = shell("echo step=1 loss=1; echo step=2 loss=0.5");
  jobctl("wait", waiting, brief);
  const { queue, startup, training } = explain(waiting, brief).speed.a;
  await page.goto(`/compare?run=${waiting}&run=${brief}`);
  const bar = page.getByRole("img", { name: /^A: queue .*, start-up .*, training / });
  const [start, end] = await placeOf(bar.locator(".startup"), bar);
  const whole = queue + startup + training;
  assert.ok(start > 0 && isNear(start, queue / whole) && isNear(end, 1 - training / whole));
  await picture("phases");
});

scene("a run shows what is wrong with it alone, and a sound one shows nothing", async () => {
  const twice =
    "for s in 1 2 3 4 5 6; do for l in 3 4; do echo [rank0]: step=$s loss=0.$l$s; done; done";
  await page.goto(`/runs/${shell(`set -f; ${twice}`, "--wait")}`);
  await becomes(causes, ["repeated-steps"]);
  await findings.getByText("repeated-steps").click();
  await sees("6 of 6 steps are repeated", findings);
  assert.equal(await page.getByText("more than once").count(), 1);
  await picture("findings");
  const answer = page.waitForResponse(/explain/);
  await page.goto(`/runs/${train("lr=0.01")}`);
  assert.deepEqual((await (await answer).json()).findings, []);
  await sees("101 points", loss);
  assert.equal(await region("Findings").count(), 0);
});
