import { randomBytes } from "node:crypto";
import path from "node:path";
import { expect } from "@playwright/test";
import { test } from "./fixtures";
import { skipWithoutAgent } from "./fleet";
import { canvasOf, drawn } from "./timeline";
import { BIN, type Shown } from "./warpline";

skipWithoutAgent();

const FAKES = path.resolve(BIN, "../fakes");
test.use({
  variables: {
    LD_LIBRARY_PATH: FAKES,
    WARPLINE_CUPTI: `${FAKES}/libcupti.so.13`,
    CUDA_VISIBLE_DEVICES: "0,1",
    FAKE_UUID_END: randomBytes(6).toString("hex"),
  },
});

test("a late rank is named, and found among the others", async ({ page, warpline }, info) => {
  const rank = `${FAKES}/fake_cuda init device=$r train=${info.outputPath("barrier")}:2:12:1`;
  const job = `for r in 0 1; do RANK=$r WORLD_SIZE=2 ${rank} & done; wait`;
  await warpline.run("profile", "--name", "job", "--gpu-metrics", "--", "sh", "-c", job);
  const { id } = await warpline.json<Shown>("show", "job");
  await page.goto(warpline.link(`/reports/${id}`));
  const finding = page.getByRole("article", { name: /^Rank 1 .*keeps the others waiting/ });
  await expect(finding).toContainText("load");

  const ranks = page.getByRole("region", { name: "Ranks" });
  await expect(ranks.getByRole("row")).toHaveCount(3);
  await ranks.getByRole("button", { name: "0" }).click();
  await expect(page.getByText(/findings are those of rank 0/)).toBeVisible();
  await page.getByRole("tab", { name: "Collectives" }).click();
  await expect(page.getByRole("row", { name: /allreduce/ })).toBeVisible();

  await finding.getByRole("link", { name: "Show on the timeline" }).first().click();
  await drawn(page);
  await expect(page.getByRole("button", { name: /^Rank 0 · fake_cuda/ })).toBeVisible();

  const power = page
    .getByRole("listitem")
    .filter({ hasText: /^Power/ })
    .first();
  await expect(power).toContainText(/0 to \d+ W/);
  await expect(async () => {
    // Scrolling brings more rows into the page, and the first may then be another GPU's.
    await power.scrollIntoViewIfNeeded();
    const [row, canvas] = [(await power.boundingBox())!, (await canvasOf(page).boundingBox())!];
    await page.mouse.move(canvas.x + canvas.width / 2, row.y + row.height / 2, { steps: 2 });
    await expect(page.getByRole("tooltip")).toHaveText(/^Power\d+ W/, { timeout: 500 });
  }).toPass();
});
