// The pages with a connection to MySQL 8.4, in Firefox. What they give to copy is run there.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { LOG, SCHEMA, copied, liveServer, makeStore, open, serve, walk } from "./support.js";

const DSN = liveServer("MYSQL");

function run(sql) {
  const flags = ["--no-defaults", "--host=127.0.0.1", `--port=${new URL(DSN).port}`, "--user=root", "--skip-column-names"];
  return execFileSync("mariadb", flags, { input: sql, encoding: "utf8" });
}

test("the pages with MySQL's plans", async (t) => {
  t.after(() => run("DROP DATABASE IF EXISTS shop"));
  const clients = Array.from({ length: 5000 }, (_, at) => `(${at + 1}, 'Client', '${at}@example.com', 'DE', '${at < 3 ? "late" : "active"}', 0, NOW())`);
  run(`CREATE DATABASE shop; USE shop; ${readFileSync(SCHEMA, "utf8")}
       INSERT INTO clients (id, name, email, country, status, credit_limit, created_at) VALUES ${clients};
       ANALYZE TABLE clients;
       CREATE TABLE files (id int PRIMARY KEY, hash varbinary(16), body text);
       INSERT INTO files VALUES (7, x'FF0027C35C', 'a\\r\\nb')`);
  const { url } = await serve(t, ["--store", makeStore(t), "--dsn", DSN]);
  const { page, problems } = await open(t, "http://127.0.0.1:", "Firefox");
  assert.equal((await fetch(`${url}api/v1/advice`)).status, 200);
  await walk(t, page, () => page.goto(url));

  await t.test("show a plan, and a migration after which the index is in it", async () => {
    await page.goto(`${url}classes/7e44997770672227`);
    await page.locator(".step.costly").getByText("Full scan of clients").waitFor();
    await page.goto(`${url}advice`);
    run(await copied(page, page.locator(".migration")));
    const index = page.getByRole("heading", { name: "An index on clients (status)" });
    await index.waitFor();
    await page.getByRole("button", { name: "Ask again" }).click();
    await index.waitFor({ state: "detached" });
    await page.goto(`${url}classes/7e44997770672227`);
    await page.locator(".plan").getByText("idx_status").first().waitFor();
  });

  await t.test("advise on a pasted query, and show what the server does now", async () => {
    await page.goto(`${url}query`);
    await page.getByLabel("The statement").fill("SELECT * FROM shop.clients WHERE email LIKE '%<b>%' AND credit_limit = 7");
    await page.getByRole("button", { name: "Get advice" }).click();
    await page.getByRole("heading", { name: "An index on clients (credit_limit" }).waitFor();
    await page.getByRole("link", { name: "Now", exact: true }).click();
    await page.locator(".verdict").getByText(/quiet|busy|The load is/).waitFor();
  });

  await t.test("give a sample that finds its row, with its bytes and its line ends", async () => {
    const sql = "SELECT id FROM files WHERE hash = _binary'\xff\\0\\'\xc3\\\\' AND body = 'a\r\nb' -- why";
    const head = `# User@Host: web[web] @ web []\n# Query_time: 1  Lock_time: 0  Rows_sent: 1  Rows_examined: 1\nuse shop;\n${LOG.match(/SET timestamp=\d+;/)}`;
    await page.goto((await serve(t, [], Buffer.from(`${head}\n${sql};\n`, "latin1"))).url);
    await page.locator(".ranking tbody a").click();
    await page.getByRole("heading", { name: "Slowest sample" }).waitFor();
    assert.equal(run(await copied(page, page.locator(".code").first())), "7\n");
  });

  await t.test("have no console error", () => assert.deepEqual(problems, []));
});
