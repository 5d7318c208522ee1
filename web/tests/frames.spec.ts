import { readFile } from "node:fs/promises";
import { expect, type Page } from "@playwright/test";
import { test } from "./fixtures";
import type { StatsRow } from "./warpline";

// `vulkan_cases hitch_pipeline --frames 60`, which compiles `water` in frame 30.
const SCENE = "vulkan_scene.wlr";
const FRAME_COUNT = 60;
const SPIRV_MAGIC = 0x07230203;

const region = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
const figure = (page: Page, name: string) => page.getByRole("group", { name, exact: true });
const chart = (page: Page) => page.getByRole("slider", { name: "Frame" });
const rowOf = (page: Page, table: string, name: string) =>
  region(page, table).getByRole("row").filter({ hasText: name });

async function placeOf(page: Page, frame: number): Promise<[number, number]> {
  await chart(page).scrollIntoViewIfNeeded();
  const box = (await chart(page).boundingBox())!;
  return [box.x + (box.width * (frame + 0.5)) / FRAME_COUNT, box.y + box.height / 2];
}

test("the chart chooses the frames that the tables are about", async ({ page, warpline }) => {
  const { id } = await warpline.importFixture(SCENE, "scene");
  await page.goto(warpline.link("/"));
  await expect(page.getByRole("row").filter({ hasText: "scene" })).toContainText("300 passes");
  await page.getByRole("link", { name: "60 frames" }).click();
  await expect(region(page, "Verdict").getByRole("heading")).toHaveText("GPU-bound");
  const [sum] = (await warpline.stats(id, "frame_sum")) as (StatsRow & { stutters: number })[];
  await expect(figure(page, "Hitches")).toHaveText(`Hitches${sum!.stutters}in 60 frames`);
  await expect(region(page, "Time by pass").getByRole("row").nth(1)).toContainText("heavy");
  // Eight draws of terrain and one of the sky, and in half of the frames one of water.
  const draws = rowOf(page, "Time by pass", "geometry")
    .getByTitle(/ in all$/)
    .nth(1);
  await expect(draws).toHaveText("9.5");

  // The axis stops short of the hitch, whose time is written instead.
  await expect(chart(page).getByText("387 ms")).toBeVisible();
  await page.getByRole("switch", { name: "Fit the longest" }).click();
  await expect(chart(page).getByText("387 ms")).toBeHidden();

  await page.mouse.click(...(await placeOf(page, 40)));
  await expect(figure(page, "Chosen frames")).toContainText("Frame 40");
  await expect(draws).toHaveText("10");
  await page.keyboard.press("Home");
  await expect(figure(page, "Chosen frames")).toContainText("Frame 0");
  await page.keyboard.press("n");
  await expect(figure(page, "Chosen frames")).toContainText("Frame 30387 ms");
  await page.keyboard.press("ArrowLeft");
  await expect(draws).toHaveText("9");

  await page.mouse.move(...(await placeOf(page, 20)));
  await page.mouse.down();
  await page.mouse.move(...(await placeOf(page, 10)), { steps: 3 });
  await page.mouse.up();
  await expect(page).toHaveURL(warpline.url(`/reports/${id}/frames?scale=all&frames=10-20`));
  await page.reload();
  await expect(figure(page, "Hitches")).toHaveText("Hitches0in 11 frames");
  await expect(rowOf(page, "Time by pipeline", "water")).toHaveCount(0);
  await page.getByRole("button", { name: "Show all frames" }).click();
  await expect(rowOf(page, "Time by pipeline", "water")).toHaveCount(1);

  await page.goto(warpline.url(`/reports/${id}/frames?frame=60`));
  await expect(page.getByRole("alert")).toContainText("There is no frame 60");
  await page.getByRole("button", { name: "Show all frames" }).click();
  await expect(chart(page)).toBeVisible();
});

test("a hitch leads from the overview to its pipeline's code", async ({ page, warpline }) => {
  const { id } = await warpline.importFixture(SCENE, "scene");
  await page.goto(warpline.link(`/reports/${id}`));
  await expect(region(page, "Frames").getByRole("listitem").first()).toContainText("heavy");
  await expect(figure(page, "Render passes")).toContainText("240930 draws");
  await expect(page.getByRole("tab", { selected: true })).toHaveText("Passes");
  const toHitch = page.getByRole("link", { name: "Show among the frames" });
  await expect(toHitch).toHaveAttribute("href", /\?frame=30$/);
  await expect(page.getByRole("main")).not.toContainText(/CUDA|no GPU work/i);
  await toHitch.click();

  const hitch = rowOf(page, "Hitches", "Frame 30");
  await expect(hitch).toContainText("Compiling the pipeline 'water' (342 ms)");
  await expect(page.getByRole("link", { name: "Show on the timeline" })).toHaveAttribute(
    "href",
    /\/timeline\?.*select=1387\d{6}_1774\d{6}/,
  );
  await hitch.getByRole("link", { name: "Open the pipeline" }).click();
  await expect(page.getByRole("heading", { name: "water" })).toBeVisible();
  await expect(figure(page, "Created in")).toContainText("342 ms");
  await expect(figure(page, "Vertices")).toHaveText("Vertices6in all");
  await expect(region(page, "State")).toContainText(/triangle/i);
  await expect(region(page, "Driver statistics")).toContainText("There are none.");
  await expect(region(page, "Disassembly")).toContainText("OpEntryPoint Vertex");
  await page.getByRole("tab", { name: "Fragment" }).click();
  await expect(region(page, "Disassembly")).toContainText("OpEntryPoint Fragment");
  const download = page.waitForEvent("download");
  await page.getByRole("button", { name: "Download SPIR-V" }).click();
  expect((await download).suggestedFilename()).toMatch(/\.spv$/);
  expect((await readFile(await (await download).path())).readUInt32LE()).toBe(SPIRV_MAGIC);

  await page.getByRole("link", { name: "All passes and pipelines" }).click();
  await expect(figure(page, "Chosen frames")).toContainText("Frame 30");
  await page.goto(warpline.url(`/reports/${id}/frames/18446744073709551615`));
  await expect(page.getByText("no pipeline with the key 18446744073709551615")).toBeVisible();
});

test("a pipeline's page has the statistics of NVIDIA's driver", async ({ page, warpline }) => {
  const { id } = await warpline.importFixture("vulkan_h200_hitch.wlr", "hitch");
  await page.goto(warpline.link(`/reports/${id}/frames`));
  await region(page, "Time by pipeline").getByRole("link", { name: "fog", exact: true }).click();
  await expect(figure(page, "FS")).toContainText("Register Count16Binary Size1,664");
});

test("without frames there are costs, and labels stay text", async ({ page, warpline }) => {
  const { id } = await warpline.importFixture("vulkan_labels.wlr", "labels");
  await page.setViewportSize({ width: 420, height: 800 });
  await page.goto(warpline.link(`/reports/${id}/frames`));
  await expect(figure(page, "Dispatches")).toContainText("14");
  await expect(chart(page)).toHaveCount(0);
  await expect(rowOf(page, "Time by pass", `<b>"bold" & 'é'`)).toHaveCount(1);
  await region(page, "Time by label")
    .getByRole("button", { name: /^Show \d+ more$/ })
    .click();
  await expect(rowOf(page, "Time by label", `<b>"bold" & 'é'`)).toHaveCount(1);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(420);
});

test("an imported file shows what it knows", async ({ page, warpline }) => {
  const game = await warpline.importFixture("formats/intel/presentmon.csv", "game");
  await page.goto(warpline.link(`/reports/${game.id}`));
  await page.getByRole("link", { name: "See the frames" }).click();
  // Frames of 10, 10 and 30 ms.
  await expect(chart(page)).toHaveAttribute("aria-valuemax", "2");
  await expect(figure(page, "Average")).toContainText("60.0 fps");
  await expect(page.getByRole("region", { name: /^Time by/ })).toHaveCount(0);
  await page.getByRole("textbox", { name: "Series of frames" }).click();
  await page.getByRole("option", { name: "dwm.exe" }).click();
  await expect(figure(page, "Frame time")).toContainText("12.5 ms");

  const trace = await warpline.importFixture("formats/nvidia/nsight_graphics_events.xls", "trace");
  await page.goto(warpline.url(`/reports/${trace.id}/frames`));
  await expect(region(page, "Time by label").getByRole("button")).toHaveText([
    "scene",
    "lighting",
    "draw",
    "shadows",
    "draw",
    "post",
  ]);
  await expect(figure(page, "Frame time")).toContainText("4.63 ms");
  await expect(page.getByRole("link", { name: / on the timeline$/ })).toHaveCount(0);

  const cuda = await warpline.importFixture("vec_add.wlr", "cuda");
  await page.goto(warpline.url(`/reports/${cuda.id}/frames`));
  await expect(page.getByRole("heading", { name: "This report has no frames" })).toBeVisible();
  await expect(page.getByRole("link", { name: "Frames", exact: true })).toHaveCount(0);
});
