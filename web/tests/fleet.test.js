import assert from "node:assert/strict";
import { test } from "node:test";

import { LOG, SCHEMA, makeStore, newDatabase, open, serve, slowlens, walk } from "./support.js";

const CLASS = "7e44997770672227";
const SLOW_SOURCE = "<b>db3</b>";

function addSources(store) {
  const slower = LOG.replace(/Query_time: ([\d.]+)/g, (_, seconds) => `Query_time: ${(seconds * 4).toFixed(6)}`);
  slowlens(["ingest", "--source", "db2", "--store", store], LOG);
  slowlens(["ingest", "--source", SLOW_SOURCE, "--store", store], slower);
  return store;
}

test("the pages of a store in ClickHouse", async (t) => {
  const { url } = await serve(t, ["--store", makeStore(t, newDatabase("one")), "--schema", SCHEMA]);
  const { page, problems } = await open(t, url);
  await walk(t, page, () => page.goto(url));
  assert.deepEqual(problems, []);
});

test("a fleet", async (t) => {
  const stores = [makeStore(t), makeStore(t, newDatabase("fleet"))].map(addSources);
  const urls = await Promise.all(stores.map(async (store) => (await serve(t, ["--store", store])).url));

  await t.test("has the same figures in either store", async () => {
    for (const path of ["overview", `classes/${CLASS}`, `classes/${CLASS}?user=web`, "digest?group-by=source", "diff", "annotations"]) {
      const [file, server] = await Promise.all(urls.map(async (url) => (await fetch(`${url}api/v1/${path}`)).json()));
      assert.equal(file.cause, undefined);
      // The two reviews were not made in one second.
      const text = (answer) => JSON.stringify(answer, (name, value) => (name === "review" ? value.note : value), 1);
      assert.equal(text(server), text(file), path);
    }
  });

  await t.test("shows which sources carry a class, and the one that stands out", async () => {
    const { page, problems } = await open(t, urls[1]);
    await page.goto(`${urls[1]}classes/${CLASS}`);
    const sources = page.locator("#sources");
    await sources.getByText("On 3 of 3 sources. One stands out.").waitFor();
    assert.equal(await sources.getByRole("rowheader").first().innerText(), `${SLOW_SOURCE} 4.0× slower`);
    await sources.getByRole("link", { name: "db2" }).click();
    await page.waitForURL(/source=db2/);
    assert.deepEqual(problems, []);
  });
});
