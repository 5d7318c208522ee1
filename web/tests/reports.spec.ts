import { expect } from "@playwright/test";
import { formatCount } from "../src/format/units";
import { test } from "./fixtures";

test("the list shows the newest first and leads to a report", async ({ page, warpline }) => {
  await warpline.importRecording("older");
  const shown = await warpline.importRecording("train");

  await page.goto(warpline.signInUrl);
  const list = page.getByRole("table", { name: "Reports" });
  await expect(list.getByRole("link")).toHaveText(["train", "older"]);
  await expect(list.getByRole("row").nth(1)).toContainText("Recording, not a live run");
  await expect(list.getByRole("row").nth(1)).toContainText(formatCount(shown.kernel_count));

  await list.getByRole("link", { name: "train" }).click();
  await expect(page).toHaveURL(warpline.url(`/reports/${shown.id}`));
});

test("markup in a name stays text", async ({ page, warpline }) => {
  const name = "<img src=x onerror=alert(1)>";
  await warpline.importRecording(name);
  await page.goto(warpline.signInUrl);
  await page.getByRole("link", { name }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(name);
  await expect(page).toHaveTitle(`${name} · Warpline`);
  await expect(page.locator("main img")).toHaveCount(0);
});
