// Hostile text, and sizes that a page cannot simply load.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, readFileSync, statSync, truncateSync, writeFileSync } from "node:fs";
import {
  becomes,
  column,
  drag,
  eventually,
  follow,
  ink,
  jobctl,
  open,
  page,
  press,
  scene,
  sees,
  shell,
  show,
  waitFor,
} from "./browser.mjs";

const log = page.getByRole("log");
const lines = () => log.locator("> div").allTextContents();

// Read by the daemon while the first scenes run.
const million = shell(
  `awk 'BEGIN { for (s = 0; s < 1000000; s++) print "step=" s, "loss=" (s == 654321 ? 900 : s % 7) }'`,
);

scene(
  "names, params, logs and artifacts stay text",
  async () => {
    const attack = "<img src=x onerror=alert(1)>";
    writeFileSync(
      "picture",
      await page.screenshot({ clip: { x: 0, y: 0, width: 40, height: 30 } }),
    );
    writeFileSync(
      "attack",
      "<svg xmlns='http://www.w3.org/2000/svg'><script>alert(1)</script></svg>",
    );
    const script = `echo '${attack}'; echo loss=1; cp picture 'a #&?.png'; ln -s /etc/hostname link.png
    for name in fake.png page.html drawing.svg '${attack}'; do cp attack "$name"; done`;
    const run = shell(
      script,
      "--wait",
      "--name",
      attack,
      "--group",
      attack,
      "--param",
      `constructor=${attack}`,
    );
    for (const path of [
      "/",
      "/runs?col=params.constructor",
      "/leaderboard?metric=loss",
      `/compare?run=${run}`,
      `/runs/${run}?tab=details`,
    ]) {
      await page.goto(path);
      await sees(attack, page.locator("td, dd"));
      assert.equal(await page.locator("main img").count(), 0);
    }
    await follow("Log");
    await sees(attack, log);
    await follow("Artifacts");
    await sees("Not an image");
    await becomes(
      () =>
        page
          .locator("main img")
          .evaluateAll((all) => all.map((one) => [one.alt, one.naturalWidth])),
      [["a #&?.png", 40]],
    );
    for (const name of ["page.html", "drawing.svg", attack]) {
      const [download] = await Promise.all([
        page.waitForEvent("download"),
        follow(name, page.getByRole("table")),
      ]);
      assert.deepEqual(readFileSync(await download.path()), readFileSync("attack"));
    }
  },
  /status of 4\d\d/,
);

scene("a preview follows a picture that the job draws again", async () => {
  // Of one size, as a plot's next version may well be.
  for (const width of [40, 50]) {
    const shot = await page.screenshot({ clip: { x: 0, y: 0, width, height: 30 } });
    writeFileSync(`shot-${width}`, Buffer.concat([shot], 8000));
  }
  // Renamed into place, since half a picture is an error in the console.
  const draw = (shot) => `cp ${shot} draft; mv draft plot.png`;
  const run = shell(`${draw("shot-40")}; ${waitFor("redraw")}; ${draw("shot-50")}`);
  await page.goto(`/runs/${run}?tab=artifacts`);
  const width = () => page.getByAltText("plot.png").evaluate((image) => image.naturalWidth);
  await becomes(width, 40);
  open("redraw");
  await becomes(width, 50);
});

scene("a spike at a repeated last step is within the chart", async () => {
  const run = shell("printf 'step=%s loss=%s\\n' 1 1 2 2 3 1 3 900", "--wait");
  await page.goto(`/runs/${run}`);
  const loss = page.getByRole("figure", { name: "loss" });
  await eventually(async () => assert.ok((await ink(loss)).middle > 0.7));
});

scene("the log renders colours and progress bars as a terminal would", async () => {
  const text = [
    "\x1b[1;31mred\x1b[0m plain \x1b[38;2;1;2;3mexact\x1b[m",
    " 10%|#   |\r 50%|##  |\r100%|####|",
    "a long line\r\x1b[Kshort",
    "1/3\b\b\b3/3 ✓\r",
    "outer 0\ninner 0\x1b[A\router 1\n\rinner 1",
    "\x1b]8;;https://example.org\x07link\x1b]8;;\x07\x1b[?25l",
  ];
  writeFileSync("text", text.join("\n"));
  await page.goto(`/runs/${shell("cat text", "--wait")}?tab=log`);
  await becomes(lines, [
    "red plain exact",
    "100%|####|",
    "short",
    "3/3 ✓",
    "outer 1",
    "inner 1",
    "link",
  ]);
  const looks = await log
    .locator("span")
    .evaluateAll((all) => all.map((one) => getComputedStyle(one).color));
  assert.deepEqual(looks, ["rgb(196, 48, 47)", "rgb(1, 2, 3)"]);
});

scene("a log of a gigabyte opens at its end, and pages without a gap", async () => {
  const run = shell("seq 100000", "--wait");
  // A hole, which costs no disk, and is also one enormous line.
  const file = execFileSync("find", [show(run).folder, "-name", "*log"], {
    encoding: "utf8",
  }).trim();
  assert.ok(statSync(file).size > 500_000);
  truncateSync(file, 2 ** 30);
  appendFileSync(file, Array.from({ length: 50_000 }, (_, index) => `\n${index + 1}`).join(""));
  let bytes = 0;
  page.on("response", (response) => {
    if (response.url().includes("/log?")) bytes += Number(response.headers()["content-length"]);
  });
  const numbers = async () => {
    const shown = (await lines()).filter(Boolean).map(Number);
    assert.ok(shown.length <= 2001 && shown.every((value, index) => value === shown[0] + index));
    return shown;
  };
  await page.goto(`/runs/${run}?tab=log`);
  await sees("1.0 GiB");
  await becomes(async () => (await numbers()).at(-1), 50_000);
  for (let step = 0; step < 5; step++) {
    const [first] = await numbers();
    await log.evaluate((box) => box.scrollTo(0, 0));
    await eventually(async () => assert.ok((await numbers())[0] < first));
    const drift = await log
      .getByText(String(first), { exact: true })
      .evaluate((line) => line.offsetTop - line.parentElement.scrollTop);
    assert.ok(Math.abs(drift) < 40, `the line that was on top moved by ${drift}`);
  }
  assert.ok((await numbers()).at(-1) < 50_000);
  await press("Start");
  await becomes(async () => (await numbers())[0], 1);
  await log.evaluate((box) => box.scrollTo(0, box.scrollHeight));
  await becomes(async () => (await numbers()).at(-1), 1000);
  await page.getByLabel("Position").fill("500");
  await becomes(async () => (await numbers()).length, 0);
  assert.ok(bytes > 0 && bytes < 4e6, `it loaded ${bytes} bytes`);
});

scene("the runs table pages", async () => {
  const many = Array.from({ length: 250 }, (_, index) => index).join();
  jobctl("pause");
  jobctl("submit", "--group", "many", "--grid", `n=${many}`, "--", "true");
  await page.goto("/runs?group=many&sort=params.n&order=asc");
  await becomes(async () => (await column("Runs", "n")).length, 100);
  await press("Last page");
  await becomes(() => column("Runs", "n"), many.split(",").slice(200));
  await page.getByLabel("Choose all on this page").check();
  await press("Cancel runs");
  await press("Cancel the runs");
  await becomes(() => column("Runs", "State"), Array(50).fill("cancelled"));
});

scene("a million points keep their spike, and zooming fetches the detail", async () => {
  jobctl("wait", million);
  const answer = page.waitForResponse(/curves/);
  const started = performance.now();
  await page.goto(`/runs/${million}`);
  const loss = page.getByRole("figure", { name: "loss" });
  await sees("1,000,000 points", loss);
  console.log(`A million points took ${Math.round(performance.now() - started)} ms to draw.`);
  const { y } = (await (await answer).json()).loss;
  assert.ok(y.length < 5000 && y.includes(900));
  await eventually(async () => {
    const { top, middle } = await ink(loss);
    assert.ok(top < 0.15 && middle > 0.7);
  });
  await drag(loss.locator(".u-over"), [0.6, 0.5], [0.7, 0.5]);
  await sees(/^(9\d|10\d),\d{3} points$/, loss);
  await page.goto(`/runs/${million}?step.loss=654311_654331`);
  await sees(/^2[123] points$/, loss);
  await loss.locator(".u-over").hover();
  await sees("step 654,321", loss);
  await sees("900", loss);
});
