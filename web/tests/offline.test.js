import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { SCHEMA, folder, makeStore, open, slowlens, walk } from "./support.js";

test("the offline file", async (t) => {
  const file = join(folder(t), "report.html");
  slowlens(["digest", "--store", makeStore(t), "--schema", SCHEMA, "--format", "html", "--output", file]);
  const url = pathToFileURL(file).href;
  const { page, problems } = await open(t, url);
  await page.context().setOffline(true);
  await walk(t, page, () => page.goto(url));
  await t.test("has no console error and fetches nothing", () => assert.deepEqual(problems, []));
});
