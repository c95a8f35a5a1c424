// Drives the real binary's web report in headless Chromium. SLOWLENS_CHROMIUM names another browser.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { chromium } from "playwright-core";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const USER = "<b>web</b>";
const SQL = "SELECT `<i>name</i>` FROM notes WHERE body = '</code><img src=x onerror=alert(1)><script>alert(2)</script>'";
const DEMO_LOG = readFileSync(join(ROOT, "fixtures/demo/slow.log"), "utf8");

/** The demo log, and after it one entry with markup that is slow enough to rank first. */
const LOG = `${DEMO_LOG}\
# User@Host: ${USER}[${USER}] @  [127.0.0.11]
# Query_time: 3600.000000  Lock_time: 0.000000  Rows_sent: 1  Rows_examined: 1
${DEMO_LOG.match(/SET timestamp=\d+;/)}
${SQL};
`;

/** @returns {string} */
function findChromium() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const path = process.env.SLOWLENS_CHROMIUM || folders.map((folder) => join(folder, "chromium")).find(existsSync);
  assert.ok(path, "no chromium on PATH: run scripts/test, or set SLOWLENS_CHROMIUM");
  return path;
}

/** @returns {string} The path of the binary. */
function build() {
  // Naming no package keeps the features, and so the compiled crates, of the workspace's own tests.
  const flags = ["build", "--locked", "--bin", "slowlens", "--message-format=json-render-diagnostics"];
  const messages = execFileSync("cargo", flags, { cwd: ROOT, encoding: "utf8", maxBuffer: Infinity });
  return messages.trim().split("\n").map((line) => JSON.parse(line)).findLast((message) => message.executable).executable;
}

/**
 * @param {import("node:child_process").ChildProcessWithoutNullStreams} server
 * @returns {Promise<string>} The address that the server prints.
 */
function printedUrl(server) {
  return new Promise((resolve, reject) => {
    let output = "";
    for (const stream of [server.stdout, server.stderr]) {
      stream.on("data", (bytes) => {
        output += bytes;
        const url = output.match(/http:\/\/127\.0\.0\.1:\d+\//);
        if (url) resolve(url[0]);
      });
    }
    server.on("close", () => reject(new Error(`slowlens ended early: ${output}`)));
  });
}

test("the web report", async (t) => {
  const slowlens = build();
  const env = { ...process.env, SLOWLENS_DSN: undefined };
  const server = spawn(slowlens, ["serve", "--listen", "127.0.0.1:0"], { env });
  t.after(() => server.kill());
  server.stdin.end(LOG);
  const url = await printedUrl(server);

  const browser = await chromium.launch({ executablePath: findChromium() });
  t.after(() => browser.close());
  const page = await browser.newPage({ permissions: ["clipboard-read", "clipboard-write"] });
  /** @type {string[]} */
  const problems = [];
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("request", (request) => request.url().startsWith(url) || problems.push(`fetched ${request.url()}`));
  const classLinks = page.locator(".ranking tbody .query a");

  await t.test("leads from the overview to the class that the release added", async () => {
    await page.goto(url);
    await classLinks.nth(1).click();
    await page.getByText("SELECT * FROM clients WHERE status = 'late'", { exact: true }).waitFor();
    assert.match(await page.locator("h1").innerText(), /^#2 /);
    assert.ok((await page.locator(".chart .bar").count()) > 10);
  });

  await t.test("sorts by a link", async () => {
    await page.goto(url);
    await page.getByRole("link", { name: "Calls" }).click();
    await page.waitForURL(/order-by=count/);
    assert.equal(await page.locator("th[aria-sort]").innerText(), "Calls");
    assert.doesNotMatch(await classLinks.first().innerText(), /notes/);
  });

  await t.test("shows markup in SQL and user names as text, and copies it as it is", async () => {
    const markup = page.locator("main :is(b, i, img, script)");
    await page.goto(url);
    assert.match(await page.locator(".ranking code").first().innerText(), /<i>name<\/i>/);
    assert.equal(await markup.count(), 0);

    await classLinks.first().click();
    await page.getByText(USER, { exact: true }).waitFor();
    assert.equal(await markup.count(), 0);
    await page.locator(".code", { hasText: SQL }).getByRole("button", { name: "Copy" }).click();
    assert.equal(await page.evaluate(() => navigator.clipboard.readText()), SQL);
  });

  await t.test("fits a phone", async () => {
    const overflow = () => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
    await page.setViewportSize({ width: 360, height: 740 });
    await page.goto(url);
    assert.equal(await overflow(), 0);
    await classLinks.first().click();
    await page.waitForURL(/classes/);
    assert.equal(await overflow(), 0);
  });

  await t.test("has no console error and fetches nothing from outside", () => assert.deepEqual(problems, []));

  await t.test("serves the JSON that the command line prints", async () => {
    const printed = execFileSync(slowlens, ["digest", "--limit", "5", "--format", "json"], { input: LOG, encoding: "utf8" });
    assert.equal(await (await fetch(`${url}api/v1/digest?limit=5`)).text(), printed);
  });

  await t.test("ends cleanly on SIGTERM", async () => {
    server.kill("SIGTERM");
    assert.deepEqual(await once(server, "exit"), [0, null]);
  });
});
