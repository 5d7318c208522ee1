import { readFile } from "node:fs/promises";
import { expect } from "@playwright/test";
import { formatCount, formatDuration } from "../src/format/units";
import { test } from "./fixtures";
import { fixturePath } from "./warpline";

interface Diagnosed {
  findings: { title: string; evidence: string; estimated_saving_ns: number }[];
}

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
      page.getByRole("group", { name, exact: true }).getByText(formatCount(count), { exact: true }),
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

test("the findings are the CLI's, and each leads to its evidence", async ({ page, warpline }) => {
  const { id } = await warpline.importFixture("sync_each_step.wlr", "sync");
  const { findings } = await warpline.json<Diagnosed>("diagnose", id);
  await page.goto(warpline.link(`/reports/${id}`));

  const cards = page.getByRole("article");
  await expect(cards.getByRole("heading")).toHaveText(findings.map(({ title }) => title));
  await expect(cards.first()).toContainText(findings[0]!.evidence);
  await expect(cards.first()).toContainText(formatDuration(findings[0]!.estimated_saving_ns));
  await expect(page.getByRole("table", { name: "GPU idle" })).toContainText(
    "Host computing in step",
  );

  await page.getByRole("button", { name: /^Or instead/ }).click();
  await page.reload();
  const links = page.getByRole("link", { name: "Show on the timeline" });
  await expect(links).toHaveCount(2);
  await links.last().click();
  await expect(page).toHaveURL(new RegExp(`/reports/${id}/timeline\\?.*select=\\d+_\\d+`));

  await page.getByRole("link", { name: "Overview" }).click();
  await expect(links).toHaveCount(2);
});

test("a range can be diagnosed, and one that the report lacks says so", async ({
  page,
  warpline,
}) => {
  const { id } = await warpline.importRecording("train");
  await page.goto(warpline.link(`/reports/${id}`));
  const range = page.getByRole("textbox", { name: "Range to diagnose" });
  await range.click();
  await page.getByRole("option", { name: "backward" }).click();
  await expect(page).toHaveURL(warpline.url(`/reports/${id}?range=backward`));
  await expect(page.getByRole("heading", { name: /% of 'backward'\.$/ })).toBeVisible();

  await range.fill("100%25");
  await range.press("Enter");
  await expect(page.getByRole("alert")).toContainText("no NVTX range '100%25'");
  await expect(page.getByRole("table", { name: "Kernels" })).toBeVisible();
});

test("neither the tables nor the timeline wait for the diagnosis", async ({ page, warpline }) => {
  const { id } = await warpline.importRecording("train");
  let release!: () => void;
  const released = new Promise<void>((resolve) => (release = resolve));
  await page.route("**/Diagnose", (route) => released.then(() => route.continue()));
  await page.goto(warpline.link(`/reports/${id}`));
  await expect(page.getByRole("heading", { name: /^The GPU ran kernels for/ })).toBeVisible();
  await expect(page.getByText("Looking for the causes")).toBeVisible();
  await expect(page.getByRole("table", { name: "Kernels" })).toBeVisible();

  const timeline = page.waitForRequest("**/GetTimeline");
  await page.getByRole("link", { name: "Timeline", exact: true }).click();
  await timeline;
  await page.goBack();
  release();
  await expect(page.getByRole("heading", { name: /^The GPU computes for/ })).toBeVisible();
});

test("filters narrow a table as they do for the CLI, and live in the link", async ({
  page,
  warpline,
}) => {
  const { id } = await warpline.importRecording("train");
  const [top] = await warpline.stats(
    id,
    "cuda_gpu_kern_sum",
    "--range",
    "backward",
    "--time",
    "11.2s/",
  );
  await page.goto(warpline.link(`/reports/${id}`));
  await page.getByRole("textbox", { name: "In range" }).fill("backward");
  const from = page.getByRole("textbox", { name: "From time" });
  await from.fill("soon");
  await from.press("Enter");
  await expect(page.getByText("“soon” is not a time")).toBeVisible();
  await from.fill("11.2s");
  await from.press("Enter");

  await page.reload();
  const cells = page
    .getByRole("table", { name: "Kernels" })
    .locator("tbody tr")
    .first()
    .getByRole("cell");
  await expect(cells.nth(2)).toHaveText(formatDuration(top!.total_ns));
  await expect(cells.nth(3)).toHaveText(formatCount(top!.count));
  await page.getByRole("button", { name: "Clear the filters" }).click();
  await expect(page).toHaveURL(warpline.url(`/reports/${id}`));
  await expect(from).toBeEmpty();
});

test("there is a tab for every table that the server has", async ({ page, warpline }) => {
  const { id } = await warpline.importFixture("vec_add.wlr", "small");
  await page.goto(warpline.link(`/reports/${id}`));
  await expect(page.getByRole("table", { name: "Kernels" })).toBeVisible();
  const reply = await page.request.post(warpline.url("/api/v1/GetStats"), { data: { report: id } });
  const { rows } = (await reply.json()) as { rows: { cells: [{ text: string }] }[] };

  const tables = [];
  for (const tab of (await page.getByRole("tab").all()).reverse()) {
    await tab.click();
    await expect(page.getByRole("tabpanel")).toContainText(/\d rows?|Nothing recorded/);
    tables.push(new URL(page.url()).searchParams.get("table"));
  }
  // A report that has nothing for these offers them only when they are asked for.
  for (const [rare, label] of Object.entries({
    frame_sum: "Frames",
    frame_trace: "Frame trace",
    function_sum: "Functions",
    gpu_label_sum: "Labels",
    gpu_metric_sum: "GPU metrics",
    gpu_pass_sum: "Passes",
    gpu_pipeline_sum: "Pipelines",
    nccl_rank_sum: "Ranks",
    nccl_sum: "Collectives",
    pipeline_create_sum: "Pipeline creation",
    pipeline_state: "Pipeline state",
    shader_stats: "Shader statistics",
    um_sum: "Paging by address",
    um_total_sum: "Unified memory",
  })) {
    await page.evaluate((table) => history.pushState(null, "", `?table=${table}`), rare);
    await expect(page.getByRole("tab", { selected: true })).toHaveText(label);
    tables.push(rare);
  }
  expect(tables.sort()).toEqual(rows.map(({ cells }) => cells[0].text).sort());
});

test("a report can be downloaded, and run again if it has a command", async ({
  page,
  warpline,
}) => {
  const { id } = await warpline.importRecording("train");
  await page.goto(warpline.link(`/reports/${id}`));
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "Download" }).click(),
  ]);
  expect(download.suggestedFilename()).toBe("train.wlr");
  const [saved, original] = [await download.path(), fixturePath("train.wlr")];
  expect((await readFile(saved)).equals(await readFile(original))).toBe(true);
  const again = page.getByRole("link", { name: "Run again" });
  await expect(again).toHaveAttribute("href", `/runs/new?from=${id}`);

  await warpline.importFixture("torch_problems/slow_loader.kineto.wlr", "imported");
  await page.goto(warpline.url("/reports/imported"));
  await expect(page.getByText("Imported from PyTorch profiler")).toBeVisible();
  await expect(again).toBeHidden();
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
  for (const name of ["Memory operations", "API calls", "Ranges"]) {
    await page.keyboard.press("ArrowRight");
    await expect(page.getByRole("table", { name })).toBeVisible();
  }
  await expect(page).toHaveURL(warpline.url(`/reports/${id}?table=nvtx_sum`));

  await page.reload();
  await expect(page.locator("html")).toHaveCSS("color-scheme", "dark");
  const ranges = page.getByRole("table", { name: "Ranges" });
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

test("a link by name becomes a link by id, and keeps its view", async ({ page, warpline }) => {
  const shown = await warpline.importRecording("train");
  await page.goto(warpline.signInUrl);
  await expect(page.getByRole("link", { name: "train" })).toBeVisible();
  await page.goto(warpline.url("/reports/latest/timeline?q=gemm"));
  await expect(page).toHaveURL(new RegExp(`/reports/${shown.id}/timeline\\?.*q=gemm`));
});
