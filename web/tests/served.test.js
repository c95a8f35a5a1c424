import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";

import { LOG, SCHEMA, makeStore, open, serve, slowlens, walk } from "./support.js";

test("the served pages", async (t) => {
  const { url } = await serve(t, ["--store", makeStore(t), "--schema", SCHEMA, "--token", "our-own-token"]);
  const { page, problems } = await open(t, url);
  await page.goto(url);
  for (const [token, answer] of [["a guess", "that is not it"], ["our-own-token", "What to do first"]]) {
    await page.getByLabel("Token").fill(token);
    await page.keyboard.press("Enter");
    await page.getByText(answer).waitFor();
  }
  assert.equal(page.url(), url);
  // The browser has logged the two refusals.
  problems.length = 0;
  await walk(t, page, () => page.goto(url));

  await t.test("filter and group, and Back undoes that", async () => {
    await page.goto(url);
    await page.getByLabel("User").first().selectOption("worker");
    await page.waitForURL(/user=worker/);
    await page.getByLabel("Group by").selectOption("table");
    await page.waitForURL(/user=worker&group-by=table/);
    await page.getByRole("columnheader", { name: "Reads/s" }).waitFor();
    await page.goBack();
    await page.waitForFunction(() => document.querySelector("[name=group-by]").value === "class");
  });

  await t.test("write a review and an annotation, and compare around that", async () => {
    await page.goto(`${url}classes/7e44997770672227`);
    await page.getByLabel("Note").fill("Index <i>soon</i>");
    await page.getByRole("button", { name: "Mark reviewed" }).click();
    await page.getByText(/Reviewed on .*: Index <i>soon<\/i>/).waitFor();

    await page.getByRole("link", { name: "Compare" }).click();
    await page.getByText("Annotations (1)").click();
    await page.getByLabel("Text").fill("deploy");
    await page.getByLabel("At", { exact: true }).fill("09:50:59 ");
    await page.getByRole("button", { name: "Add" }).click();
    await page.getByRole("link", { name: "deploy" }).click();
    await page.waitForURL(/at=/);
    assert.match(await page.locator(".changes tbody tr").first().innerText(), /^new\s+SELECT clients WHERE status/);

    await page.goto(url);
    await page.getByText("Annotations (2)").click();
    await page.getByRole("button", { name: "Remove deploy" }).click();
    await page.getByText("Annotations (1)").waitFor();
  });

  await t.test("have no console error and fetch nothing from outside", () => assert.deepEqual(problems, []));
});

test("the controls override the flags, and say what they cannot use", async (t) => {
  const { url } = await serve(t, ["--store", makeStore(t), "--user", "worker", "--unreviewed"]);
  const { page, problems } = await open(t, url);
  const leadsTo = (query) => page.waitForURL(`${url}?${query}`);
  await page.goto(url);
  await page.getByLabel("User").first().selectOption("");
  await leadsTo("user=");
  await page.getByLabel("Unreviewed").click();
  await leadsTo("user=&unreviewed=false");
  await page.getByLabel("Rows", { exact: false }).first().selectOption("10");
  await page.getByText(/^1 to 10 of 24$/).waitFor();

  const from = page.getByLabel("From", { exact: true });
  await from.fill("noon");
  await from.press("Enter");
  await page.locator(".field", { has: from }).getByText("cannot be `noon`").waitFor();
  await from.fill("9:51");
  // On a slow line, the page finishes loading after the reader has begun to type.
  await page.evaluate(() => dispatchEvent(new PageTransitionEvent("pageshow")));
  await from.press("Enter");
  await page.locator(".period", { hasText: "2026-12-25 09:51" }).waitFor();
  assert.equal(await from.inputValue(), "2026-12-25 09:51:00");
  assert.deepEqual(problems, []);
});

test("a piped log is served as the command line prints it, until SIGTERM", async (t) => {
  const { server, url } = await serve(t, [], LOG);
  assert.equal(await (await fetch(`${url}api/v1/digest?limit=5`)).text(), slowlens(["--limit", "5", "--format", "json"], LOG));
  server.kill("SIGTERM");
  assert.deepEqual(await once(server, "exit"), [0, null]);
});
