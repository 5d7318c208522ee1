import { expect } from "@playwright/test";
import { test } from "./fixtures";
import type { Warpline } from "./warpline";

/** Oldest first, beside a report of another program. */
async function importSeries(warpline: Warpline): Promise<string[]> {
  await warpline.importFixture("decode.wlr", "other", "job=decode");
  const ids = [];
  for (const name of ["base-1", "same", "slow"]) {
    ids.push((await warpline.importFixture(`check/train-${name}.wlr`, name, "job=train")).id);
  }
  return ids;
}

test("a tag's step is charted, and a point leads to a comparison", async ({ page, warpline }) => {
  const [base, same, slow] = await importSeries(warpline);
  await page.goto(warpline.link("/trend"));
  await page.getByRole("button", { name: "job=train" }).click();
  const rows = page.getByRole("table", { name: "Reports" }).locator("tbody tr");
  await expect(rows).toHaveText([/^slow.*60\.9 ms\+9\.5%/, /^same.*55\.6 ms/, /^base-1/]);
  await expect(rows.first().getByRole("link", { name: "Compare" })).toHaveAttribute(
    "href",
    `/compare?base=${same}&new=${slow}`,
  );

  const dots = page.locator(".recharts-line-dot");
  await expect(dots).toHaveCount(3);
  // Hovering lays a larger dot over this one.
  await dots.nth(1).click({ force: true });
  await expect(page).toHaveURL(new RegExp(`point=${same}`));
  await page.reload();
  await page.getByRole("link", { name: "Compare with the one before" }).click();
  await expect(page).toHaveURL(warpline.url(`/compare?base=${base}&new=${same}`));
});

test("a name in a report's tables leads to its trend", async ({ page, warpline }) => {
  const slow = (await importSeries(warpline)).at(-1)!;
  for (const [table, subject, name] of [
    ["cuda_gpu_kern_sum", "kernel", "batch_norm"],
    ["cuda_gpu_mem_time_sum", "copy", "[CUDA memset]"],
    ["nvtx_sum", "range", "forward"],
  ]) {
    await page.goto(warpline.link(`/reports/${slow}?table=${table}`));
    const link = page
      .getByRole("row", { name })
      .getByRole("link", { name: "See its trend" })
      .first();
    await expect(link).toHaveAttribute("href", new RegExp(`tag=job%3Dtrain&subject=${subject}&`));
    await link.click();
    await expect(page.locator(".recharts-line-dot")).toHaveCount(3);
  }
});

test("a tag or a name that nothing has says so", async ({ page, warpline }) => {
  await warpline.importFixture("train.wlr", "train", "job=train");
  await page.goto(warpline.link("/trend?tag=job=none"));
  await expect(page.getByText("No report has job=none.")).toBeVisible();

  await page.goto(warpline.url("/trend?tag=job=train&subject=kernel&name=no_such_kernel"));
  await expect(page.getByRole("heading", { name: "No report gives this time" })).toBeVisible();
  await expect(page.getByRole("row", { name: "train" })).toContainText("nothing of that name");
});
