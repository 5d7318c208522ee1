import { expect } from "@playwright/test";
import { test } from "./fixtures";

test("a cure shows as less time and a vanished call, and swaps to the reverse", async ({
  page,
  warpline,
}) => {
  const before = await warpline.importFixture("sync_each_step.wlr", "before");
  const after = await warpline.importFixture("no_sync.wlr", "after");
  await page.goto(warpline.link(`/reports/${after.id}`));
  await page.getByRole("main").getByRole("link", { name: "Compare" }).click();
  await page.getByRole("button", { name: "Use “before”" }).click();
  await expect(page).toHaveURL(warpline.url(`/compare?new=${after.id}&base=${before.id}`));
  await expect(
    page.getByRole("heading", { name: "The step takes 46.2% less time." }),
  ).toBeVisible();
  await expect(page.getByRole("group", { name: "Kernel time" })).toContainText("Within the noise");
  const call = page.getByRole("row", { name: "cudaDeviceSynchronize" });
  await expect(call).toContainText("vanished");

  await page.getByRole("button", { name: "Swap the sides" }).click();
  await expect(page.getByRole("heading", { name: /^The step takes .* more time/ })).toBeVisible();
  await expect(call).toContainText("appeared");

  const kernels = page.getByRole("table", { name: "Kernels" });
  await expect(kernels).toBeHidden();
  await page.getByRole("switch", { name: "Show changes within the noise" }).press("Space");
  await page.reload();
  await expect(kernels.getByTitle("Within the noise")).toHaveCount(1);
  await expect(page.getByRole("textbox", { name: "Base report" })).toHaveValue("after");
});

test("reports are picked by searching, and a side takes several runs", async ({
  page,
  warpline,
}) => {
  for (const name of ["base-1", "base-2", "same"]) {
    await warpline.importFixture(`check/train-${name}.wlr`, name);
  }
  await page.goto(warpline.link("/compare"));
  await expect(page.getByRole("heading", { name: "Choose two reports" })).toBeVisible();
  async function pick(label: string, name: string) {
    await page.getByRole("textbox", { name: label }).fill(name);
    await expect(page.getByRole("option")).toContainText([name]);
    await expect(page.getByRole("option")).toHaveCount(1);
    await page.keyboard.press("ArrowDown");
    await page.keyboard.press("Enter");
  }
  await pick("Base report", "base-1");
  await pick("New report", "same");
  await expect(
    page.getByRole("heading", { name: "did not change beyond the noise" }),
  ).toBeVisible();

  await page
    .getByRole("region", { name: "Base" })
    .getByRole("button", { name: "Add a run" })
    .click();
  await pick("Another base run", "base-2");
  await expect(page.getByRole("region", { name: "Conclusion" })).toContainText("in 2 runs");
  await page.getByRole("button", { name: "Remove base-2" }).click();
  await expect(page.getByRole("region", { name: "Conclusion" })).not.toContainText("in 2 runs");
});

test("unlike reports are compared with a note, and a missing one is named", async ({
  page,
  warpline,
}) => {
  await warpline.importFixture("train.wlr", "h100");
  await warpline.importFixture("check/train-same.wlr", "h200");
  await page.goto(warpline.link("/compare?base=h100&new=h200"));
  await expect(page.getByRole("note")).toContainText("H200");

  await page.goto(warpline.url("/compare?base=missing&new=h200"));
  await expect(page.getByRole("alert")).toContainText("missing");
});

test("a larger batch shows as a higher peak, with its sites and its trend", async ({
  page,
  warpline,
}) => {
  await warpline.importFixture("check/train-base-1.wlr", "small", "job=train");
  await warpline.importFixture("check/train-slow.wlr", "large", "job=train");
  await page.goto(warpline.link("/compare?base=small&new=large"));
  const peak = page.getByRole("group", { name: "Peak memory" });
  await expect(peak).toContainText(/GiB → .* GiB\+\d/);
  await expect(peak.getByRole("row", { name: "forward" }).first()).toContainText("+");

  await peak.getByRole("link", { name: "See its trend" }).click();
  const rows = page.getByRole("table", { name: "Reports" }).locator("tbody tr");
  await expect(rows).toHaveText([/^large.*GiB\+\d/, /^small.*GiB$/]);
  await expect(page.locator(".recharts-line-dot")).toHaveCount(2);
});
