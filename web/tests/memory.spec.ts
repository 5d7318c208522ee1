import { expect, type Page } from "@playwright/test";
import { test } from "./fixtures";
import { skipWithoutAgent } from "./fleet";
import { drawn, stateOf } from "./timeline";

const region = (page: Page, name: string | RegExp) =>
  page.getByRole("region", { name, exact: true });
const figure = (page: Page, name: string) => page.getByRole("group", { name, exact: true });
const chart = (page: Page) => page.getByRole("slider", { name: "Moment" });
const paramOf = (page: Page, key: string) => new URL(page.url()).searchParams.get(key);

async function placeOf(page: Page, share: number): Promise<[number, number]> {
  await chart(page).scrollIntoViewIfNeeded();
  const box = (await chart(page).boundingBox())!;
  return [box.x + box.width * share, box.y + box.height / 2];
}

test("the chart chooses the moment that the groups are about", async ({ page, warpline }) => {
  // It keeps 64 MiB, and takes and frees as much in each of 100 steps.
  const { id } = await warpline.importFixture("malloc_in_loop.wlr", "loop");
  await page.goto(warpline.link(`/reports/${id}`));
  await expect(figure(page, "Peak memory")).toContainText("128 MiB");
  await page.getByRole("link", { name: "See what filled it" }).click();
  const chosen = figure(page, "Chosen moment");
  await expect(chosen).toContainText("The peak128 MiB in 2 allocations");
  await expect(region(page, "Never freed")).toContainText("64.0 MiB in 1 allocation");

  await page.mouse.click(...(await placeOf(page, 0.1)));
  await expect(region(page, /^Alive at 0/)).toContainText("Nothing was allocated");
  await page.keyboard.press("ArrowRight");
  await expect(chosen).toContainText("64.0 MiB in 1 allocation");
  await page.keyboard.press("p");
  await page.getByText("By size").click();
  const groups = region(page, "Alive at the peak");
  await groups.getByRole("button", { name: /^64/ }).click();
  await expect(groups).toContainText("cudaMalloc");

  await page.mouse.move(...(await placeOf(page, 0.9)));
  await page.mouse.down();
  await page.mouse.move(...(await placeOf(page, 0.5)), { steps: 3 });
  await page.mouse.up();
  await expect(page).toHaveURL(/view=\d+_\d+/);
  const [startNs, endNs] = paramOf(page, "view")!.split("_").map(Number);
  expect(endNs! / startNs!).toBeCloseTo(0.9 / 0.5, 1);
  await page.reload();
  await expect(chart(page)).toHaveAttribute("aria-valuemin", String(startNs));
  await expect(groups).toContainText("cudaMalloc");

  const peakNs = Number(await chart(page).getAttribute("aria-valuenow"));
  await chosen.getByRole("link", { name: "Show on the timeline" }).click();
  await drawn(page);
  expect(stateOf(page).marks).toEqual([{ startNs: peakNs, endNs: peakNs }]);

  await page.goto(warpline.url(`/reports/${id}/memory?space=7`));
  await expect(page.getByRole("alert")).toContainText("There is no space 7");
  await page.getByRole("button", { name: "Start from the peak" }).click();
  await expect(groups).toBeVisible();
});

test.describe(() => {
  skipWithoutAgent();

  test("a report without allocations leads to a run that traces them", async ({
    page,
    warpline,
  }) => {
    await warpline.run("profile", "--name", "none", "--sample", "none", "--", "true");
    await page.goto(warpline.link("/reports/none/memory"));
    await expect(
      page.getByRole("heading", { name: "This report has no allocations" }),
    ).toBeVisible();
    await page.getByRole("link", { name: "Run with memory tracing" }).click();
    await expect(page.getByRole("checkbox", { name: "CUDA", exact: true })).toBeDisabled();
    await page.getByRole("checkbox", { name: "PyTorch tensors" }).check();
    await expect(page.getByText(/--trace cuda,nvtx,memory,tensors .*--backtrace/)).toBeVisible();
  });
});
