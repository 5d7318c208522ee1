// Counter runs from the form, through the real server, agent and collector and tests/fakes.

import { randomBytes } from "node:crypto";
import path from "node:path";
import { expect } from "@playwright/test";
import { test } from "./fixtures";
import { skipWithoutAgent } from "./fleet";
import { BIN } from "./warpline";

const FAKES = path.join(BIN, "../fakes");
const STEPS = "load=libcuda.so.1 init module name=rare launch=1 name=hot grid=3 launch=200";

skipWithoutAgent();
test.use({
  variables: {
    LD_LIBRARY_PATH: FAKES,
    WARPLINE_CUPTI: path.join(FAKES, "libcupti.so.13"),
    CUDA_VISIBLE_DEVICES: "0",
    // A GPU of its own takes turns with no other test.
    FAKE_UUID_END: randomBytes(6).toString("hex"),
  },
});

test("a sent program is profiled deeply, and can be run again", async ({ page, warpline }) => {
  await page.goto(warpline.link("/runs/new"));
  await page.getByRole("textbox", { name: "Command" }).fill(`./build/app ${STEPS}`);
  await page.getByLabel("Choose files").setInputFiles([
    { name: "empty", mimeType: "text/plain", buffer: Buffer.from("") },
    { name: "data.txt", mimeType: "text/plain", buffer: Buffer.from("1 2 3") },
  ]);
  await expect(page.getByLabel("Path of file 2")).toHaveValue("data.txt");
  await page.getByLabel("Choose files").setInputFiles(path.join(FAKES, "fake_cuda"));
  await page.getByLabel("Path of file 3").fill("build/app");

  await page.getByRole("radio", { name: "Deep" }).check();
  await expect(page.getByRole("list", { name: "Checks" })).toContainText("GPU counters");
  await expect(page.getByText("The program runs 3 times")).toBeVisible();
  await page.getByLabel("Sample source lines").uncheck();
  await expect(page.getByText("The program runs twice")).toBeVisible();
  await page.getByRole("button", { name: "Find metrics" }).click();
  await page.getByLabel("Search metrics").fill("written dram");
  await page.getByRole("button", { name: /^dram__bytes_write/ }).click();
  await page.getByRole("dialog").getByText(".max", { exact: true }).click();
  await page.getByRole("button", { name: "Done" }).click();
  const flags = "--send build/app --deep --metrics dram__bytes_write.max --source=false --";
  await expect(page.getByText(flags)).toBeVisible();
  await page.getByRole("button", { name: "Start run" }).click();

  await page.getByRole("link", { name: "Open report" }).click();
  const measured = page.getByRole("region", { name: "Inside the kernels" });
  await measured.getByRole("link", { name: "hot", exact: true }).click();
  const others = page.getByRole("region", { name: "Other metrics" });
  await expect(others).toContainText("dram__bytes_write.max");

  await page.getByRole("link", { name: "Run again" }).click();
  await expect(page.getByText(flags)).toBeVisible();
  await page.getByRole("button", { name: "Start run" }).click();
  await expect(page.getByRole("alert")).toContainText("Add empty again");
});

test("a host's metrics can be searched, and the link keeps the view", async ({
  page,
  warpline,
}) => {
  await page.goto(warpline.link("/hosts"));
  await page.getByRole("link", { name: "Metrics" }).click();
  await page.getByLabel("Search metrics").fill("written dram");
  await expect(page.getByText(/^1 metric of Fake GPU A/)).toBeVisible();
  await page.getByRole("button", { name: /^dram__bytes_write/ }).click();
  await page.reload();
  await expect(page.getByTitle("Copy dram__bytes_write.sum", { exact: true })).toBeVisible();
  await page.getByLabel("Search metrics").fill("<b>nonesuch");
  await expect(page.getByRole("heading", { name: "No metric matches" })).toBeVisible();
});
