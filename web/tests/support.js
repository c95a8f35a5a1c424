// The real binary and headless browsers, for the tests of the pages.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

import { chromium, firefox } from "playwright-core";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const USER = "<b>web</b>";
export const SQL = "SELECT `<i>name</i>` FROM notes WHERE body = '</code><img src=x onerror=alert(1)><script>alert(2)</script>'";
export const NOTE = "</textarea></script><img src=x onerror=alert(3)>";
export const SCHEMA = join(ROOT, "fixtures/demo/schema.sql");
const DEMO_LOG = readFileSync(join(ROOT, "fixtures/demo/slow.log"), "utf8");

/** The demo log, and after it one entry with markup that is slow enough to rank first. */
export const LOG = `${DEMO_LOG}\
# User@Host: ${USER}[${USER}] @  [127.0.0.11]
# Query_time: 40.000000  Lock_time: 0.000000  Rows_sent: 1  Rows_examined: 1
${DEMO_LOG.match(/SET timestamp=\d+;/)}
${SQL};
`;

/** A name that both browsers are told is this machine, and that they do not trust as they do `localhost`. */
export const OTHER_HOST = "slowlens.test";

/** @type {(variable: string, program: string) => string} */
function find(variable, program) {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const path = process.env[variable] || folders.map((folder) => join(folder, program)).find(existsSync);
  assert.ok(path, `no ${program} on PATH: run scripts/test, or set ${variable}`);
  return path;
}

export const BROWSERS = {
  Chromium: () => chromium.launch({ executablePath: find("SLOWLENS_CHROMIUM", "chromium"), args: [`--host-resolver-rules=MAP ${OTHER_HOST} 127.0.0.1`, "--no-proxy-server"] }),
  // This channel drives a stock Firefox, through WebDriver BiDi.
  Firefox: (downloads) =>
    firefox.launch({
      channel: "moz-firefox",
      executablePath: find("SLOWLENS_FIREFOX", "firefox-esr"),
      firefoxUserPrefs: { "network.dns.localDomains": OTHER_HOST, "network.proxy.type": 0, "browser.download.folderList": 2, "browser.download.dir": downloads },
    }),
};

/** @returns {string} The path of the binary. */
function build() {
  // The Rust tests have built it like this. `cargo build` would choose other features, and compile much of it again.
  const flags = ["test", "--workspace", "--locked", "--no-run", "--test", "inputs", "--message-format=json-render-diagnostics"];
  const messages = execFileSync("cargo", flags, { cwd: ROOT, encoding: "utf8", maxBuffer: Infinity });
  return messages.trim().split("\n").map((line) => JSON.parse(line)).find((message) => message.executable && message.target.kind.includes("bin")).executable;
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

const BINARY = build();

export const slowlens = (flags, input = "") => execFileSync(BINARY, flags, { input, encoding: "utf8", maxBuffer: Infinity });

export function folder(t) {
  const path = mkdtempSync(join(tmpdir(), "slowlens-"));
  t.after(() => rmSync(path, { recursive: true, force: true }));
  return path;
}

/** The address of a server that `scripts/with-servers` has started. */
export function liveServer(kind) {
  assert.ok(process.env[`SLOWLENS_TEST_${kind}`], `no ${kind} server: run scripts/test`);
  return process.env[`SLOWLENS_TEST_${kind}`];
}

export const newDatabase = (name) => `${liveServer("CLICKHOUSE")}/web_${process.pid}_${name}`;

export async function serve(t, flags, input = "") {
  const env = { ...process.env, SLOWLENS_DSN: undefined, SLOWLENS_TOKEN: undefined };
  const server = spawn(BINARY, ["serve", "--listen", "127.0.0.1:0", ...flags], { env });
  t.after(() => server.kill());
  server.stdin.end(input);
  return { server, url: await printedUrl(server) };
}

/** A page, and its console errors and its requests to anywhere but `origin`. */
export async function open(t, origin, name = process.env.SLOWLENS_BROWSER ?? "Chromium") {
  const browser = await BROWSERS[name](folder(t));
  t.after(() => browser.close());
  const page = await browser.newPage();
  const problems = [];
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("dialog", (dialog) => problems.push(`alert ${dialog.message()}`));
  page.on("request", (request) => request.url().startsWith(origin) || problems.push(`fetched ${request.url()}`));
  return { page, problems };
}

/** Presses the Copy button in `block`, and gives what a paste then brings. */
export async function copied(page, block) {
  await block.getByRole("button", { name: "Copy" }).first().click();
  await block.getByRole("button", { name: "Copied" }).waitFor();
  const target = await page.evaluateHandle(() => document.body.appendChild(document.createElement("textarea")));
  await target.press("Control+v");
  await page.waitForFunction((target) => target.value !== "", target);
  return target.evaluate((target) => (target.remove(), target.value));
}

/** What both the served pages and the offline file must do. `start` opens the overview of `LOG`, with advice. */
export async function walk(t, page, start) {
  const classLinks = page.locator(".ranking tbody .query a:visible");
  const heading = (name) => page.getByRole("heading", { name, level: 1 }).waitFor();
  const firstIs = (label) => page.locator(".ranking tbody tr:visible").first().getByRole("link", { name: label }).waitFor();
  // In Firefox, `page.goBack` may wait for a load that a step within one document never has.
  const back = () => page.evaluate(() => history.back());
  const download = async (name) => {
    const control = page.locator(".exports:visible").getByText(name);
    // Firefox saves what a script has made, but does not tell its driver.
    if (page.url().startsWith("file:") && page.context().browser().browserType() === firefox) {
      return control.evaluate((button) => {
        const [create, made] = [URL.createObjectURL, []];
        URL.createObjectURL = (blob) => made.push(blob) && create(blob);
        button.click();
        URL.createObjectURL = create;
        return made[0].text();
      });
    }
    const [file] = await Promise.all([page.waitForEvent("download"), control.click()]);
    return readFileSync(await file.path(), "utf8");
  };

  await t.test("leads from the overview through a zoom and a class to the advice and the export", async () => {
    await start();
    await page.getByRole("link", { name: "Add an index on clients (status)." }).waitFor();
    await firstIs("notes");
    const plot = page.locator("[data-chart]:visible");
    await plot.scrollIntoViewIfNeeded();
    const { x, y, width } = await plot.boundingBox();
    await page.mouse.move(x + width * 0.6, y + 50);
    assert.match(await page.locator(".tooltip:visible").innerText(), /09:53:10 to 09:53:20 UTC\s+SELECT clients WHERE status\s+\d+ms/);
    await page.mouse.down();
    await page.mouse.move(x + width * 0.9, y + 50);
    await page.mouse.up();
    await page.waitForURL(/since=2026-12-25T09%3A53%3A10Z&until=2026-12-25T09%3A56%3A50Z/);
    await firstIs("SELECT clients WHERE status");
    const zoomed = JSON.parse(slowlens(["--since", "2026-12-25T09:53:10Z", "--until", "2026-12-25T09:56:50Z", "--format", "json"], LOG));
    const calls = zoomed.classes[0].count;
    assert.equal(await page.locator(".ranking tbody tr:visible").first().locator(".figure").nth(1).innerText(), String(calls));

    await classLinks.first().click();
    await heading(/SELECT clients WHERE status/);
    for (const text of ["USE `shop`; SELECT * FROM clients WHERE status = 'late';", "Time per call", "Latency histogram", "Table shop.clients"]) {
      await page.locator(".view:visible").getByText(text, { exact: true }).waitFor();
    }
    await page.locator(".view:visible").getByRole("link", { name: "All advice" }).click();
    await heading("Advice");
    assert.match(await copied(page, page.locator(".migration")), /^ALTER TABLE `shop`.`clients` ADD INDEX `idx_status` \(`status`\), ALG/m);

    await back();
    await heading(/SELECT clients WHERE status/);
    await back();
    await firstIs("SELECT clients WHERE status");
    const [exported, expected] = [JSON.parse(await download("JSON")), zoomed].map(({ summary, classes: [first] }) => [summary.events, first.id, first.count, first.load.toFixed(9), first.metrics.query_time.sum]);
    assert.deepEqual(exported, expected);
    assert.match(await download("CSV"), new RegExp(`^rank,id,.*\\n\\d,7e44997770672227,[^,]*,${calls},[^,]*,${expected[4]},.*,full scan,`));
    await back();
    await firstIs("notes");
  });

  await t.test("zooms, sorts and searches by keyboard", async () => {
    await start();
    await page.locator("[data-chart]:visible").focus();
    for (const key of ["End", "Shift+PageUp", "Enter"]) await page.keyboard.press(key);
    await page.waitForURL(/since=2026-12-25T09%3A56%3A10Z/);
    await firstIs("SELECT clients WHERE status");
    await start();
    await page.getByRole("link", { name: "Calls" }).press("Enter");
    await page.locator("th[aria-sort]", { hasText: "Calls" }).waitFor();
    assert.doesNotMatch(await classLinks.first().innerText(), /notes/);
    await page.getByRole("searchbox").fill("clients, status='LATE'");
    await page.keyboard.press("Enter");
    await page.waitForURL(/search=clients/);
    await firstIs("SELECT clients WHERE status");
    assert.equal(await classLinks.count(), 1);
    assert.match(await download("CSV"), /^rank,id,.*\n\d+,7e44997770672227,.*\n$/);
    assert.equal(JSON.parse(await download("JSON")).classes.length, 1);
  });

  await t.test("shows markup in SQL, user names and notes as text, and copies it as it is", async () => {
    const markup = page.locator("main :is(b, i, img, script)");
    await start();
    assert.match(await page.locator(".ranking code").first().innerText(), /<i>name<\/i>/);
    assert.match(await page.locator(".marks:visible").textContent(), /<b>release/);
    assert.equal(await markup.count(), 0);

    await classLinks.first().click();
    const view = page.locator(".view:visible");
    await view.getByText(USER, { exact: true }).waitFor();
    await view.locator("p", { hasText: NOTE }).waitFor();
    assert.equal(await markup.count(), 0);
    assert.equal((await copied(page, view.locator(".code").first())).replaceAll("\n", " "), `USE \`shop\`; ${SQL};`);
  });

  await t.test("fits a phone, also with text of twice the size", async () => {
    const usual = page.viewportSize();
    await page.setViewportSize({ width: 360, height: 740 });
    const fits = async () => {
      for (const size of ["200%", ""]) {
        await page.evaluate((size) => (document.documentElement.style.fontSize = size), size);
        for (const key of ["Home", "End"]) await page.locator("[data-chart]:visible").evaluateAll(([plot], key) => plot?.dispatchEvent(new KeyboardEvent("keydown", { key })), key);
        assert.deepEqual(await page.evaluate(whatIsCut), [], `at ${size} in ${page.url()}`);
      }
    };
    await start();
    await page.locator(".time").evaluateAll((fields) => fields.forEach((field) => (field.value = "2026-12-25 09:53:10")));
    await fits();
    await classLinks.nth(1).click();
    await heading(/clients/);
    await fits();
    await page.getByRole("link", { name: "Advice", exact: true }).click();
    await heading("Advice");
    await fits();
    await page.setViewportSize(usual);
  });
}

/** Runs in the page. */
function whatIsCut() {
  const { clientWidth, scrollWidth } = document.documentElement;
  const isCut = (element) => {
    const { left, right, width } = element.getBoundingClientRect();
    return left < 0 || right > clientWidth || (element.matches("svg") ? width < 100 : element.scrollWidth > element.clientWidth + 1);
  };
  const parts = [...document.querySelectorAll(".tooltip, .time, .gains svg, .gains dd, .query > div")].filter((part) => part.checkVisibility());
  return [...parts.filter(isCut).map((part) => part.outerHTML.slice(0, 100)), ...(scrollWidth > clientWidth ? ["the page"] : [])];
}

/** A store of `LOG`, with markup in an annotation and in a review. */
export function makeStore(t, store = join(folder(t), "store")) {
  slowlens(["ingest", "--store", store], LOG);
  slowlens(["annotate", "<b>release</b>", "--at", "2026-12-25T09:51:00Z", "--store", store]);
  slowlens(["review", slowlens(["fingerprint", SQL]).slice(0, 16), "--note", NOTE, "--store", store]);
  return store;
}
