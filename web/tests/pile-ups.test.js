// Pile-ups on the overview, served and in the offline file.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { folder, LOG, open, serve, slowlens, SQL, USER } from "./support.js";

/** The demo log in a store, with a pile-up of its first class. The row is written as `docs/reference/store-format.md` describes it. */
function storeWithPileUp(t) {
  const store = join(folder(t), "store.db");
  slowlens(["ingest", "--store", store], LOG);
  const { summary, classes } = JSON.parse(slowlens(["digest", "--store", store, "--format", "json"]));
  const start = Math.floor((Date.parse(summary.first_seen) + Date.parse(summary.last_seen)) / 2000);
  const blocker = { connection: 4711, kind: "row_lock", waiting: 30, idle: true, user: USER, tables: ["shop.wallet"], statements: [SQL], classes: [classes[0].id] };
  const insert = "import json, sqlite3, sys\nwith sqlite3.connect(sys.argv[1]) as db: db.execute('INSERT INTO pile_up_rows VALUES (NULL, ?, 1, 4711, ?, 30, ?, ?)', json.loads(sys.argv[2]))";
  execFileSync("python3", ["-c", insert, store, JSON.stringify([start, start + 40, classes[0].id, JSON.stringify(blocker)])]);
  return store;
}

async function check(t, url, origin) {
  const { page, problems } = await open(t, origin);
  await page.goto(url);
  const cause = `waited behind connection 4711 (${USER}), which held row locks on shop.wallet.`;
  const band = page.locator("rect.pile-up");
  await band.scrollIntoViewIfNeeded();
  const box = await band.boundingBox();
  await page.mouse.move(box.x + box.width / 2, box.y + box.height / 2);
  assert.ok((await page.locator(".tooltip .pile-up").textContent()).includes(`Up to 30 sessions ${cause}`));

  const list = page.locator(".pile-ups:visible");
  assert.equal(await list.locator("pre").textContent(), SQL);
  await list.getByRole("link", { name: /SELECT/ }).click();
  await page.locator("p:visible", { hasText: /^In a pile-up at/ }).filter({ hasText: cause }).waitFor();
  assert.deepEqual(problems, []);
  return page;
}

test("a served overview marks a pile-up, and leads to its classes and its time", async (t) => {
  const { url } = await serve(t, ["--store", storeWithPileUp(t)]);
  const page = await check(t, url, url);
  await page.locator(".pile-ups").getByRole("link", { name: /UTC/ }).click();
  await page.waitForURL(/\/\?since=.*&until=/);
  assert.equal(await page.locator("rect.pile-up").count(), 1);
});

test("the offline file does too", async (t) => {
  const file = join(folder(t), "report.html");
  slowlens(["digest", "--store", storeWithPileUp(t), "--format", "html", "-o", file]);
  await check(t, pathToFileURL(file).href, "file:");
});
