import { expect } from "@playwright/test";
import path from "node:path";
import { test } from "./fixtures";
import { skipWithoutAgent } from "./fleet";
import { BIN } from "./warpline";

skipWithoutAgent();

test("a watch is made, listed and removed", async ({ page, warpline }) => {
  await page.goto(warpline.link("/watches"));
  await expect(page.getByText("No watches yet")).toBeVisible();
  await page.getByRole("button", { name: "New watch" }).click();
  // No process is in this pod, so the watch touches none.
  await page.getByLabel("Processes").selectOption("pod");
  await page.getByLabel("Namespace/name").fill("nowhere/nothing");
  await page.getByLabel("NVTX range").fill("<b>step</b>");
  await page.getByLabel("Then rest").fill("1s");
  await page.getByRole("button", { name: "Watch", exact: true }).click();
  await expect(page.getByRole("alert")).toContainText("must be from 10 s");
  await page.getByLabel("Then rest").fill("5m");
  await page.getByRole("button", { name: "Watch", exact: true }).click();

  const row = page.getByRole("row").filter({ hasText: "range <b>step</b> over 200 ms" });
  await expect(row).toContainText("Of pod nowhere/nothing. Keeps 2s before and 2s after.");
  await expect(row).toContainText("No process");
  await row.getByRole("button", { name: "Remove" }).click();
  await expect(page.getByText("No watches yet")).toBeVisible();
});

test("a watching run leads to its report, which says what fired", async ({ page, warpline }) => {
  const steps = ["push=step", "pop", "push=step", "sleep_ms=30", "pop"];
  const spec = {
    command: [path.join(BIN, "../fakes/fake_cuda"), ...steps],
    trace: ["nvtx"],
    watch: { slow_range: { name: "step", over_ns: 20e6 }, before_ns: 1e9 },
  };
  const headers = { Authorization: `Bearer ${warpline.token}` };
  const reply = await page.request.post(warpline.url("/api/v1/StartRun"), {
    headers,
    data: { spec },
  });
  const { id } = (await reply.json()) as { id: string };
  await page.goto(warpline.link(`/runs/${id}`));
  await expect(page.getByText("The rule gave 1 report.")).toBeVisible();
  await page.getByRole("navigation", { name: "Main" }).getByRole("link", { name: "Runs" }).click();
  const runs = page.getByRole("table", { name: "Runs" });
  await expect(runs.getByRole("link", { name: "Report", exact: true })).toBeVisible();
  await runs.getByRole("link", { name: "Reports", exact: true }).click();
  await expect(page).toHaveURL(new RegExp(`tag=watch%3D${id}`));
  await page.getByRole("link", { name: "fake_cuda" }).click();
  await expect(page.getByText("“range step over 20 ms” fired: step took")).toBeVisible();
});
