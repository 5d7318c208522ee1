import { readFile } from "node:fs/promises";
import { gunzipSync } from "node:zlib";
import { expect } from "@playwright/test";
import { test } from "./fixtures";
import { fixturePath } from "./warpline";

async function traceOfRank(rank: number) {
  const text = gunzipSync(await readFile(fixturePath("kineto/vec_add.json.gz"))).toString();
  const trace = {
    ...(JSON.parse(text) as object),
    host_name: `node${rank}`,
    distributedInfo: { rank, world_size: 3 },
  };
  const buffer = Buffer.from(JSON.stringify(trace));
  return { name: `train-${rank}.json`, mimeType: "application/json", buffer };
}

test("imported ranks merge into a report that lists its parts", async ({ page, warpline }) => {
  await page.goto(warpline.signInUrl);
  const choosing = page.waitForEvent("filechooser");
  await page.getByRole("button", { name: "Import files" }).click();
  await (await choosing).setFiles([await traceOfRank(0), await traceOfRank(2)]);
  await page.getByRole("button", { name: "Merge these 2 into one report" }).click();

  await expect(page.getByRole("heading", { level: 1 })).toHaveText("train");
  await expect(page.getByText("2 hosts")).toBeVisible();
  await expect(page.getByRole("table", { name: "Parts" }).getByRole("row")).toHaveText([
    /^Ranks/,
    /^0node0Same clocknone/,
    /^2node2By wall clocksunknown/,
    /^1 ?Missing: no report was given/,
  ]);
});

test("selected reports that cannot be merged say why", async ({ page, warpline }) => {
  await warpline.importFixture("vec_add.wlr", "first");
  await warpline.importFixture("vec_add.wlr", "copy");
  await page.goto(warpline.signInUrl);
  for (const name of ["first", "copy"]) {
    await page.getByRole("row", { name }).getByRole("checkbox").check();
  }
  const selection = page.getByRole("region", { name: "Selection" });
  await selection.getByRole("button", { name: "Merge" }).click();
  await expect(selection.getByRole("alert")).toContainText("hold the same recording");
});
