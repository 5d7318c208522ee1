import { writeFile } from "node:fs/promises";
import { expect, type Page } from "@playwright/test";
import { test } from "./fixtures";
import { skipWithoutAgent } from "./fleet";
import { detailsOf, drawn, stateOf } from "./timeline";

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

const GIB = 2 ** 30;
const STEP = "<b>step</b>";

/** A PyTorch trace in which each of 19 steps keeps 4 GiB, and then a request for 8 GiB fails. */
function leakingTrace(): string {
  const host = { pid: 1, tid: 1 };
  const memory = (name: string, ts: number, held: number, args: object) => ({
    ...host,
    ph: "i",
    cat: "cpu_instant_event",
    name,
    ts,
    args: {
      "Device Type": 1,
      "Device Id": 0,
      "Total Allocated": held,
      "Total Reserved": held,
      ...args,
    },
  });
  const steps = Array.from({ length: 19 }, (_, step) => {
    const [ts, held] = [step * 10_000, (step + 1) * 4 * GIB];
    const args = { device: 0, stream: 7, correlation: step + 1 };
    return [
      { ...host, ph: "X", cat: "user_annotation", name: STEP, ts, dur: 10_000 },
      memory("[memory]", ts + 2, held, { Bytes: 4 * GIB, Addr: held }),
      { ...host, ph: "X", cat: "cuda_runtime", name: "cudaLaunchKernel", ts: ts + 5, dur: 5, args },
      { pid: 0, tid: 7, ph: "X", cat: "kernel", name: "multiply", ts: ts + 12, dur: 1000, args },
    ];
  });
  return JSON.stringify({
    deviceProperties: [{ id: 0, name: "GPU", totalGlobalMem: 80 * GIB }],
    traceEvents: [...steps.flat(), memory("[OutOfMemory]", 190_002, 76 * GIB, { Bytes: 8 * GIB })],
  });
}

test("a leak and its failure lead from their findings to what was alive", async ({
  page,
  warpline,
}, info) => {
  await writeFile(info.outputPath("leak.json"), leakingTrace());
  const { id } = await warpline.importFixture(info.outputPath("leak.json"), "leak");
  await page.goto(warpline.link(`/reports/${id}`));
  const findings = region(page, "Findings");
  await expect(findings.getByRole("article")).toContainText([
    "Could not get8.00 GiB",
    "Grows by4.00 GiB",
    "Would save about",
  ]);
  await expect(findings.getByRole("article").first()).not.toContainText(/save|saving/);
  await expect(findings.getByRole("link", { name: "See what grows" })).toHaveAttribute(
    "href",
    /memory\?space=0&view=\d+_\d+$/,
  );

  await findings.getByRole("link", { name: "See what was alive" }).click();
  const failure = page.getByRole("article", { name: "8.00 GiB of GPU 0 tensors" });
  await expect(figure(page, "Alive then").getByRole("listitem")).toHaveText(
    `${STEP}× 19100%76.0 GiB`,
  );
  await failure.getByRole("button", { name: "See all that was alive" }).click();
  await expect(region(page, "Alive at 0.190 002 s")).toContainText(STEP);

  await failure.getByRole("link", { name: "Show on the timeline" }).click();
  await drawn(page);
  await page.getByPlaceholder("Search events").fill("Failed tensor");
  await page.keyboard.press("Enter");
  await detailsOf(page).getByRole("link", { name: "See what was alive" }).click();
  await expect(failure).toBeVisible();
});

test("thrashing leads from its finding to the allocation that migrated", async ({
  page,
  warpline,
}) => {
  // Its 64 MiB go to the GPU and back in each of ten steps.
  const { id } = await warpline.importFixture("memory/page_thrashing.wlr", "pages");
  await page.goto(warpline.link(`/reports/${id}`));
  await region(page, "Verdict").getByRole("link", { name: "page faults" }).click();
  await drawn(page);
  await expect(page.getByPlaceholder("Search events")).toHaveValue("CPU page fault");

  await page.goto(warpline.url(`/reports/${id}`));
  const card = page.getByRole("article", { name: /^Managed memory moves back and forth/ });
  await expect(card).toContainText(/Would save about.*64.0 MiB.*make_particles/);
  await card.getByRole("link", { name: "See what migrated" }).click();
  await expect(region(page, "Unified memory")).toBeInViewport();
  await expect(figure(page, "To the GPU")).toContainText("640 MiB");
  await expect(figure(page, "To the host")).toContainText("640 MiB");
  await expect(region(page, "Unified memory").getByRole("row").last()).toContainText(
    /make_particles.*100%64.0 MiB640 MiB640 MiB/,
  );
});

test("a failure beside another process says who held the GPU", async ({ page, warpline }) => {
  const { id } = await warpline.importFixture("memory/out_of_memory.wlr", "full");
  await page.goto(warpline.link(`/reports/${id}`));
  const card = region(page, "Findings").getByRole("article").first();
  await expect(card).toContainText(/while other processes held.*add_activations/);
  await card.getByRole("link", { name: "See what was alive" }).click();
  await expect(figure(page, "Alive then").getByRole("listitem")).toHaveText([
    /^add_activations/,
    /^load_weights.*256 MiB$/,
  ]);
  const holders = figure(page, "Who held the GPU");
  await expect(holders).toContainText(/This process.*Other processes.*Free/);
  await expect(holders.getByRole("listitem").first()).toContainText(/^memory_casesprocess \d+/);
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
