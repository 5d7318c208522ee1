// A host's history, from the real agent and its sampler, on the GPUs of tests/fakes.
import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { rename, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { expect } from "@playwright/test";
import { test } from "./fixtures";
import { BIN, type Warpline } from "./warpline";

const FAKES = path.join(BIN, "../fakes");
const UUID_END = randomBytes(6).toString("hex");
const STATE = path.join(tmpdir(), `warpline-gpus-${UUID_END}`);

test.skip(!existsSync(path.join(FAKES, "libcupti.so.13")), "the fakes were not built");
test.afterEach(() => rm(STATE, { force: true }));

async function setGpus(state: string) {
  await writeFile(`${STATE}.new`, state);
  await rename(`${STATE}.new`, STATE);
}

async function hostLink(warpline: Warpline) {
  const { hosts } = await warpline.json<{ hosts: [{ name: string }] }>("hosts");
  return warpline.link(`/hosts/${hosts[0].name}`);
}

test("without a history, the page says how to get one", async ({ page, warpline }) => {
  await page.goto(await hostLink(warpline));
  await expect(page.getByRole("region", { name: "GPU history" })).toContainText(
    "--gpu-history 24h",
  );
});

test.describe(() => {
  test.use({
    variables: {
      LD_LIBRARY_PATH: FAKES,
      WARPLINE_CUPTI: path.join(FAKES, "libcupti.so.13"),
      WARPLINE_GPU_HISTORY: "24h",
      FAKE_UUID_END: UUID_END,
      FAKE_GPU_STATE: STATE,
    },
  });

  test("charts follow each GPU, and say what is missing", async ({ page, warpline }) => {
    const live = { timeout: 20_000 };
    await setGpus("active=80 1.active=10 1.throttle=4 temperature=-1");
    await page.goto(await hostLink(warpline));
    const activity = page.getByRole("region", { name: "Activity" });
    await expect(activity).toContainText("SM activity 80.0%", live);
    await expect(page.getByRole("region", { name: "Throttling" })).toHaveCount(0);
    await expect(page.getByText(/does not tell of this GPU: temperature/)).toBeVisible();

    await page.getByRole("tab", { name: /GPU 1/ }).click();
    await expect(page.getByRole("region", { name: "Throttling" })).toContainText("power limit");
    await setGpus("active=35");
    await expect(activity).toContainText("SM activity 35.0%", live);

    await page.getByText("24 h", { exact: true }).click();
    await expect(page).toHaveURL(/span=86400/);
    await expect(page.getByText(/Each point is a mean over 300 s/)).toBeVisible();
  });
});
