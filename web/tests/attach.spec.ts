import { expect } from "@playwright/test";
import { spawn } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { test } from "./fixtures";
import { skipWithoutAgent } from "./fleet";
import { BIN } from "./warpline";

const FAKES = path.join(BIN, "../fakes");
const JOB = fileURLToPath(new URL("../../tests/workloads/running_job.py", import.meta.url));
const variables = { LD_LIBRARY_PATH: FAKES, WARPLINE_CUPTI: `${FAKES}/libcupti.so.13` };

skipWithoutAgent();
test.use({ variables });

test("one click records a running job, and it can be repeated", async ({ page, warpline }) => {
  const job = spawn("python3", [JOB, FAKES, "<b>lr</b>"], {
    env: { ...process.env, ...variables },
  });
  try {
    await once(job.stdout, "data");
    await page.goto(warpline.link("/hosts"));
    await page.getByRole("link", { name: "Activity" }).click();
    const record = page.getByRole("button", { name: `Record process ${job.pid}`, exact: true });
    await expect(page.getByRole("row").filter({ has: record })).toContainText("<b>lr</b>");
    await page.getByLabel("Record for").selectOption("1");
    await record.click();
    await expect(page.getByRole("heading", { name: "running_job.py" })).toBeVisible({
      timeout: 30_000,
    });

    const first = page.url();
    await page.getByRole("link", { name: "Run again" }).click();
    await expect(page.getByText(`This records process ${job.pid} again`)).toBeVisible();
    await page.getByRole("button", { name: /^Record for 1/ }).click();
    await page.waitForURL((url) => url.pathname.startsWith("/reports/") && url.href !== first);
    await page.goto(warpline.url("/runs"));
    await expect(page.getByText(`Attached to process ${job.pid}`)).toHaveCount(2);
    expect(job.exitCode).toBeNull();
  } finally {
    job.kill();
  }
});

test("a process that cannot be recorded says why", async ({ page, warpline }) => {
  const refused = { pid: 7, name: "Xorg", user: "root", refusal: "it is linked statically" };
  await page.route("**/api/v1/ListProcesses", (route) =>
    route.fulfill({ json: { processes: [refused] } }),
  );
  await page.goto(warpline.link("/hosts"));
  await page.getByRole("link", { name: "Activity" }).click();
  await expect(page.getByRole("button", { name: "Record process 7" })).toBeDisabled();
  await expect(page.getByText("It is linked statically.")).toBeVisible();
});
