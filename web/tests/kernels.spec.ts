import { create, toBinary } from "@bufbuild/protobuf";
import { expect, type Page } from "@playwright/test";
import { KernelAnalysisSchema } from "../src/gen/warpline/v1/kernels_pb";
import { test } from "./fixtures";

const FIXTURE = "kernel_cases.wlr";

const region = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
const rowOf = (page: Page, name: string) =>
  page.getByRole("row", { name: new RegExp(`^${name} `) });
const selectedIn = (page: Page, list: string) =>
  page.getByRole("listbox", { name: list }).getByRole("option", { selected: true });

test("a counter report leads from its kernels to a line", async ({ page, warpline }) => {
  await warpline.importFixture(FIXTURE, "cases");
  await page.goto(warpline.link("/"));
  await expect(rowOf(page, "Select cases")).toContainText("Counters only");
  await page.getByRole("link", { name: "cases", exact: true }).click();
  await expect(rowOf(page, "stream_copy")).toContainText(/Memory.*Near its limit/);
  await expect(rowOf(page, "shared_limited")).toContainText(
    /of 12\.5%, by shared memory.*Latency.*low occupancy/,
  );

  await page.getByLabel("Search kernels").fill("DIVERG");
  await expect(page.getByText("1 kernel, 1 measured")).toBeVisible();
  await page.getByRole("link", { name: "divergent" }).click();
  await expect(region(page, "Verdict")).toContainText("Compute-bound");
  await expect(page.getByRole("table", { name: "Roofline figures" })).toContainText("TFLOP/s");
  await expect(page.getByRole("group", { name: "L2 cache" })).toContainText(/Hit rate[\d.>]+%/);
  await region(page, "Speed of Light").getByText("Duration").press("Tab");
  await expect(page.getByRole("tooltip")).toContainText("sm__throughput");

  await page
    .getByRole("article")
    .getByRole("button", { name: /\.cu:\d+$/ })
    .click();
  await page.reload();
  await expect(selectedIn(page, "Source lines")).toContainText("r < rounds");
  await expect(selectedIn(page, "Source lines")).toBeInViewport();

  await page.getByRole("link", { name: "Timeline", exact: true }).click();
  await expect(page.getByRole("heading", { name: "This report has no timeline" })).toBeVisible();
});

test("any kernel of another report can be the baseline", async ({ page, warpline }) => {
  const before = await warpline.importFixture(FIXTURE, "before");
  await warpline.importFixture(FIXTURE, "after");
  await page.goto(warpline.link("/reports/after/kernels"));
  await page.getByPlaceholder("Choose a baseline").click();
  await expect(page.getByRole("option")).toHaveText([/^before/]);
  await page.getByRole("option").click();
  await expect(rowOf(page, "fma_heavy")).toContainText("same");

  await page.getByRole("link", { name: "fma_heavy" }).click();
  await expect(page).toHaveURL(new RegExp(`/kernels/\\d+\\?baseline=${before.id}$`));
  await page.getByPlaceholder("Choose one of its kernels").click();
  await page.getByRole("option", { name: /^small_grid/ }).click();
  await expect(region(page, "Verdict")).toContainText("Found only in the baseline");
  await expect(region(page, "Speed of Light")).toContainText(/was 0\.\d%, \+9\d\.\d pt/);

  await page.goto(page.url().replace(before.id, "deleted"));
  await page.getByRole("button", { name: "Go on without the baseline" }).click();
  await expect(region(page, "Verdict")).toContainText("near the limit");
});

test("a traced kernel has its occupancy, and leads to the form", async ({ page, warpline }) => {
  await warpline.importRecording("train");
  await page.goto(warpline.link("/reports/train"));
  await page.getByRole("link", { name: "Look inside it" }).first().click();
  await expect(page.getByLabel("Search kernels")).not.toBeEmpty();
  await page.getByRole("link", { name: "Find on the timeline" }).first().click();
  await expect(page.getByText(/ matches$/)).toBeVisible();
  await expect(page).toHaveURL(/event=/);
  await page.getByRole("link", { name: "Look inside it" }).click();
  await expect(region(page, "Verdict")).toContainText("Traced, but not measured");
  await expect(region(page, "Occupancy")).toContainText(/Theoretical occupancy[\d.]+%/);
  await expect(page.getByRole("link", { name: "Measure this kernel" })).toHaveAttribute(
    "href",
    /^\/runs\/new\?from=\w+&mode=counters&kernel=%5E/,
  );
});

test("20,000 lines and instructions, a file from the laptop, and a missing figure", async ({
  page,
  warpline,
}) => {
  const count = 20_000;
  const sampled = (samples: bigint) => ({ samples, stalls: [{ reason: 0, samples }] });
  const analysis = create(KernelAnalysisSchema, {
    kernel: { name: "<img src=x onerror=alert(1)>", measuredLaunches: 1 },
    sections: [{ id: "pipes", title: "Pipes", bars: true, figures: [{ id: "a", label: "FP64" }] }],
    source: {
      samples: 100n,
      reasons: [{ id: "wait", label: "Wait", samples: 100n }],
      files: [{ path: "/src/big.cu" }],
      lines: [
        { line: 19_000, ...sampled(70n) },
        { line: 12, ...sampled(30n) },
      ],
      instructions: Array.from({ length: count }, (_, index) => ({
        offset: index * 16,
        sass: `FFMA R${index + 1}`,
        file: 0,
        line: index + 1,
      })),
    },
  });
  const body = Buffer.from(toBinary(KernelAnalysisSchema, analysis));
  await page.route("**/api/v1/GetKernel", (route) => route.fulfill({ body }));
  await warpline.importFixture("vec_add.wlr", "big");
  await page.goto(warpline.link("/reports/big/kernels/0"));
  await expect(page.getByRole("heading", { level: 2 })).toHaveText(analysis.kernel!.name);
  await expect(region(page, "Pipes")).toContainText("FP64unavailable");
  await expect(selectedIn(page, "Instructions")).toContainText("FFMA R19000");

  const open = (text: string) =>
    page
      .getByLabel("Source file")
      .setInputFiles({ name: "big.cu", mimeType: "text/plain", buffer: Buffer.from(text) });
  await open("\0\0");
  await expect(page.getByRole("alert")).toHaveText("big.cu is not a text file.");
  await open("too\nshort\n");
  await expect(page.getByRole("alert")).toContainText("not the one that was compiled");
  await open(Array.from({ length: count }, (_, index) => `<b>x${index + 1}</b>;`).join("\n"));
  await expect(selectedIn(page, "Source lines")).toContainText("<b>x19000</b>;");
  expect(await page.getByRole("option").count()).toBeLessThan(200);

  await page.getByRole("listbox", { name: "Source lines" }).press("p");
  await expect(selectedIn(page, "Instructions")).toHaveText(/FFMA R12$/);
  await page.getByRole("listbox", { name: "Instructions" }).press("End");
  await expect(selectedIn(page, "Source lines")).toContainText("<b>x20000</b>;");
});
