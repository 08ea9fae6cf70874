// From an empty home to running jobs, and a daemon that dies under the page.
import assert from "node:assert/strict";
import { renameSync, writeFileSync } from "node:fs";
import {
  becomes,
  browser,
  column,
  drag,
  eventually,
  follow,
  ink,
  jobctl,
  open,
  origin,
  page,
  press,
  query,
  region,
  scene,
  sees,
  shell,
  show,
  waitFor,
} from "./browser.mjs";

const dialog = page.getByRole("dialog");
let training;

scene(
  "empty views say what to type",
  async () => {
    await sees("jobctl submit -- python3 train.py");
    assert.equal(page.url(), `${origin}/`);
    for (const [view, command] of [
      ["Runs", "jobctl submit --"],
      ["Compare", "jobctl submit --grid"],
      ["Leaderboard", "jobctl submit --seeds"],
      ["Sweeps", "jobctl sweep"],
    ]) {
      await follow(view);
      await sees(command);
      await becomes(() => page.title(), `${view} · jobctl`);
    }
    for (const [path, words] of [
      ["/runs/nope", "No such run"],
      ["/runs/%ff", "No such run"],
      ["/sweeps/nope", "No such sweep"],
      ["/nope", "No such page"],
      ["/compare?run=nope", "There is no run nope"],
    ]) {
      await page.goto(path);
      await sees(words);
    }
  },
  /status of 404/,
);

scene("the queue shows cards and reasons, and reprioritises, cancels and reruns", async () => {
  await page.goto("/");
  await sees("Nothing has been submitted");
  const steps = (from, to) =>
    `for s in $(seq ${from} ${to}); do echo step=$s loss=$((1000 / s)); done`;
  const script = [steps(1, 200), waitFor("more"), steps(201, 300), waitFor("last"), "echo the end"];
  training = shell(script.join("; "), "--gpus", 1, "--name", "training");
  await becomes(() => show(training).state, "running");
  const busy = { gpus: [{ "utilization.gpu": 87, "memory.used": 40960 }] };
  writeFileSync("../draft", JSON.stringify(busy));
  renameSync("../draft", "../../tools/nvidia-smi.json");
  const card = region("local").getByRole("listitem").filter({ hasText: "GPU 0" });
  for (const text of [training, "87%", "40.0 / 79.6 GiB", "booked"]) await sees(text, card);

  const [first, second] = ["first", "second"].map((name) =>
    shell("true", "--gpus", 1, "--name", name),
  );
  await becomes(() => column("Waiting", "Run"), [`first ${first}`, `second ${second}`]);
  await sees("waiting for 1 GPU", region("Waiting"));
  await press(`Priority ${second}`);
  await dialog.waitFor();
  await page.keyboard.type("5");
  await page.keyboard.press("Enter");
  await becomes(() => column("Waiting", "Run"), [`second ${second}`, `first ${first}`]);
  assert.equal(show(second).priority, 5);

  await press(`Cancel ${first}`);
  await sees("Cancel first", dialog);
  await page.keyboard.press("Enter");
  await dialog.waitFor({ state: "detached" });
  assert.equal(show(first).state, "queued");
  await press(`Cancel ${first}`);
  await press("Cancel the run", dialog);
  await becomes(() => column("Finished", "State"), ["cancelled"]);

  await press(`Rerun ${first}`);
  await press("Queue it", dialog);
  assert.equal(
    show(await page.getByRole("status").getByRole("link").textContent()).rerun_of,
    first,
  );
  await press("Pause the queue");
  await sees("paused: nothing new starts");
  assert.equal(JSON.parse(jobctl("daemon", "status", "--json")).paused, true);
  await press("Resume the queue");
});

scene("new points keep the zoom, the focus and the log's place", async () => {
  await page.goto(`/runs/${training}`);
  const loss = page.getByRole("figure", { name: "loss" });
  await sees("200 points", loss);
  await drag(loss.locator(".u-over"), [0.25, 0.5], [0.5, 0.5]);
  await sees(/^(49|5\d) points$/, loss);
  await eventually(() => assert.ok(query().has("step.loss")));
  const zoom = query().get("step.loss");
  await page.getByLabel("Filter metrics").fill("lo");
  await press("Reset zoom");
  await page.goto(`/runs/${training}?step.loss=${zoom}`);
  await sees(/^(49|5\d) points$/, loss);
  await page.getByLabel("Filter metrics").focus();
  open("more");
  await sees(/^3$/, loss);
  await page.keyboard.type("lo");
  await becomes(() => query().get("metrics"), "lo");
  await sees(/^(49|5\d) points$/, loss);
  await loss.getByRole("application").press("0");
  await sees("300 points", loss);

  await follow("Telemetry");
  await eventually(async () => assert.ok(await ink(region("GPU use"))));

  await follow("Log");
  const log = page.getByRole("log");
  await sees("step=300 ", log);
  await log.evaluate((box) => box.scrollTo(0, 1000));
  await becomes(() => page.getByLabel("Follow").isChecked(), false);
  open("last");
  jobctl("wait", training);
  await sees("succeeded");
  assert.equal(await log.evaluate((box) => box.scrollTop), 1000);
  await page.getByLabel("Follow").check();
  await sees("the end", log);
  assert.ok(await log.evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight < 8));
});

scene(
  "a lost daemon is shown, and the log goes on when it is back",
  async () => {
    const run = shell(`printf 'before \\033[3'; ${waitFor("back")}; printf '1mafter\\n'`);
    await page.goto(`/runs/${run}?tab=log`);
    const log = page.getByRole("log");
    await sees("before", log);
    process.kill(JSON.parse(jobctl("daemon", "status", "--json")).pid, "SIGKILL");
    await sees("The daemon is not answering", page.getByRole("alert"));
    await sees("before", log);
    open("back");
    jobctl("daemon", "start");
    await page.getByRole("alert").waitFor({ state: "detached" });
    await becomes(() => log.textContent(), "before after");
    assert.equal(await log.locator("span").textContent(), "after");
  },
  /net::ERR_/,
);

scene("a browser without the cookie is told how to get in", async () => {
  const stranger = await browser.newPage();
  await stranger.goto(`${origin}/runs`);
  await sees("jobctl dashboard", stranger);
  assert.ok(!(await stranger.content()).includes(training));
  await stranger.goto(`${origin}/runs?token=old`);
  await sees("This browser is not signed in", stranger);

  // The file on which `jobctl dashboard` starts a browser is another site to the strict cookie.
  writeFileSync("../../tools/xdg-open", "#!/bin/sh\n", { mode: 0o755 });
  process.env.DISPLAY = ":7";
  jobctl("dashboard");
  await stranger.goto(`file://${process.env.JOBCTL_HOME}/dashboard.html`);
  await sees(training, stranger);
  assert.equal(stranger.url(), `${origin}/`);
  await stranger.close();
});
