// The pages while a log grows, in each browser and each kind of store, from another address over plain HTTP.

import assert from "node:assert/strict";
import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { LOG, OTHER_HOST, copied, folder, newDatabase, open, serve } from "./support.js";

const TOKEN = "our-own-token";
const CLIENTS = "SELECT * FROM clients WHERE status = 'late'";
const LAST_SECOND = Number([...LOG.matchAll(/SET timestamp=(\d+)/g)].map(([, second]) => second).sort().at(-1));

for (const [browser, store] of [["Chromium", "a temporary store"], ["Firefox", "ClickHouse"]]) {
  test(`a live page of ${store} in ${browser}`, async (t) => {
    const log = join(folder(t), "slow.log");
    writeFileSync(log, "");
    const served = await serve(t, ["--follow", log, "--token", TOKEN, ...(store === "ClickHouse" ? ["--store", newDatabase("live")] : [])]);
    const url = served.url.replace("127.0.0.1", OTHER_HOST);
    const { page, problems } = await open(t, url, browser);
    const status = page.locator(".status");

    let second = LAST_SECOND;
    const append = (sql, seconds) =>
      appendFileSync(log, `# User@Host: web[web] @  [127.0.0.11]\n# Query_time: ${seconds}  Lock_time: 0  Rows_sent: 1  Rows_examined: 1\nSET timestamp=${++second};\n${sql};\n`);
    /** Adds a call, and waits until the totals have it. */
    const grow = async (sql, seconds) => {
      const totals = await page.locator(".totals").textContent();
      append(sql, seconds);
      await page.waitForFunction((totals) => document.querySelector(".totals").textContent !== totals, totals);
    };

    await t.test("fills in by itself", async () => {
      await page.goto(`${url}?token=${TOKEN}`);
      assert.equal(await page.evaluate(() => isSecureContext), false);
      await page.getByText("The log is empty").waitFor();
      appendFileSync(log, LOG);
      await page.getByRole("link", { name: /^SELECT notes/ }).waitFor();
    });

    await t.test("keeps typed filters, the focus and a tooltip, and a click whose row would move", async () => {
      await page.getByLabel("From", { exact: true }).fill("2026-12");
      await page.getByRole("searchbox").fill("cli");
      await page.locator("[data-chart]").hover();
      await grow(CLIENTS, 100);
      assert.equal(await page.getByLabel("From", { exact: true }).inputValue(), "2026-12");
      assert.deepEqual(await page.evaluate(() => [document.activeElement.name, document.activeElement.value]), ["search", "cli"]);
      assert.ok(await page.locator(".tooltip").isVisible());

      const first = page.locator(".ranking tbody a").first();
      assert.equal(await first.innerText(), "SELECT clients WHERE status");
      await first.hover();
      await page.mouse.down();
      append("SELECT * FROM heavier", 1000);
      await status.getByText("Paused").waitFor();
      await page.mouse.up();
      await page.getByRole("heading", { name: "#2 SELECT clients WHERE status" }).waitFor();
    });

    await t.test("keeps a note, the scrolling and what is unfolded, also after Copy", async () => {
      await page.setViewportSize({ width: 400, height: 600 });
      assert.match(await copied(page, page.locator(".code").first()), /SELECT \* FROM clients WHERE status = 'late'/);
      await page.getByText("Fingerprint", { exact: true }).click();
      await page.getByLabel("Note").fill("Index soon");
      await page.getByRole("heading", { name: "Review" }).click();
      const table = page.locator(".scroll");
      await table.evaluate((table) => (table.scrollLeft = 50));
      await grow(CLIENTS, 60);
      assert.equal(await table.evaluate((table) => table.scrollLeft), 50);
      assert.ok(await page.evaluate(() => scrollY > 0));
      assert.ok(await page.getByText("select * from clients where status = ?", { exact: true }).isVisible());
      await page.getByRole("button", { name: "Mark reviewed" }).click();
      await page.getByText(/Reviewed on .*: Index soon/).waitFor();
    });

    await t.test("says when the server is gone, even while one types", async () => {
      assert.deepEqual(problems, []);
      assert.equal(await status.textContent(), "Live");
      await page.getByLabel("Note").focus();
      served.server.kill();
      await status.getByText("is slowlens still running?").waitFor();
    });
  });
}
