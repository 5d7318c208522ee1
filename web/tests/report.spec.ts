import { expect } from "@playwright/test";
import { formatCount, formatDuration } from "../src/format/units";
import { test } from "./fixtures";

test("a report's figures are the CLI's", async ({ page, warpline }) => {
  const shown = await warpline.importRecording("train");
  const kernels = await warpline.stats("train", "cuda_gpu_kern_sum");
  const top = kernels[0]!;

  await page.goto(warpline.link(`/reports/${shown.id}`));
  await expect(page.getByText("This is a recording")).toBeVisible();
  await expect(page.getByRole("heading", { name: /^The GPU computes for \d+%/ })).toBeVisible();
  await expect(page.getByRole("group", { name: "Judged: the steady state" })).toBeVisible();
  for (const [name, count] of [
    ["Kernels", shown.kernel_count],
    ["Lost events", shown.lost_events],
  ] as const) {
    await expect(
      page.getByRole("group", { name }).getByText(formatCount(count), { exact: true }),
    ).toBeVisible();
  }

  const rows = page.getByRole("table", { name: "Kernels" }).locator("tbody tr");
  const cells = rows.first().getByRole("cell");
  await expect(cells.nth(2)).toHaveText(formatDuration(top.total_ns));
  await expect(cells.nth(3)).toHaveText(formatCount(top.count));

  while ((await rows.count()) < kernels.length) {
    const next = await rows.count();
    await page.getByRole("button", { name: "Load more" }).click();
    await expect(rows.nth(next)).toBeVisible();
  }
  await expect(rows).toHaveCount(kernels.length);
  await expect(page.getByRole("button", { name: "Load more" })).toBeHidden();
});

test("a long kernel name is shortened, and can be copied in full", async ({ page, warpline }) => {
  const { id } = await warpline.importRecording("train");
  const names = (await warpline.stats(id, "cuda_gpu_kern_sum")).map((row) => row.name);
  const index = names.findIndex((name) => name.length > 200);
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.goto(warpline.link(`/reports/${id}`));

  const short = page.getByRole("table", { name: "Kernels" }).getByRole("button").nth(index);
  await expect(short).toHaveText(/^.{1,160}$/);
  await short.press("Enter");
  await page.getByRole("dialog").getByRole("button", { name: "Copy the name" }).click();
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe(names[index]);
  await page.keyboard.press("Escape");
  await expect(short).toBeFocused();
});

test("tabs work from the keyboard, and the tab and theme survive a reload", async ({
  page,
  warpline,
}) => {
  const { id } = await warpline.importRecording("train");
  await page.goto(warpline.link(`/reports/${id}`));
  await page.getByRole("button", { name: "Use the dark theme" }).click();
  await page.getByRole("tab", { name: "Kernels", selected: true }).focus();
  for (const name of ["Memory operations", "CUDA API", "NVTX ranges"]) {
    await page.keyboard.press("ArrowRight");
    await expect(page.getByRole("table", { name })).toBeVisible();
  }
  await expect(page).toHaveURL(warpline.url(`/reports/${id}?table=nvtx_sum`));

  await page.reload();
  await expect(page.locator("html")).toHaveCSS("color-scheme", "dark");
  const ranges = page.getByRole("table", { name: "NVTX ranges" });
  for (const range of ["step", "forward", "backward", "optimizer"]) {
    await expect(ranges.getByRole("button", { name: new RegExp(`^:?${range}$`) })).toBeVisible();
  }
});

test("an unknown report or page says so and leads back", async ({ page, warpline }) => {
  await page.goto(warpline.link("/reports/missing"));
  await expect(page.getByRole("heading", { name: "Report not found" })).toBeVisible();
  await expect(page.getByText("no report “missing”")).toBeVisible();

  await page.goto(warpline.url("/nowhere"));
  await expect(page.getByRole("heading", { name: "Page not found" })).toBeVisible();
  await page.getByRole("link", { name: "See all reports" }).click();
  await expect(page.getByRole("heading", { name: "Reports", exact: true })).toBeVisible();
});
