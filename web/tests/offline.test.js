import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { BROWSERS, SCHEMA, folder, makeStore, open, slowlens, walk } from "./support.js";

for (const browser of Object.keys(BROWSERS)) test(`the offline file in ${browser}`, (t) => check(t, browser));

async function check(t, browser) {
  const file = join(folder(t), "report.html");
  slowlens(["digest", "--store", makeStore(t), "--schema", SCHEMA, "--format", "html", "--output", file]);
  const url = pathToFileURL(file).href;
  const { page, problems } = await open(t, url, browser);
  await walk(t, page, () => page.goto(url));
  await t.test("has no console error and fetches nothing", () => assert.deepEqual(problems, []));
}
