import { expect } from "@playwright/test";
import { test } from "./fixtures";

test("a viewer reads reports, and is offered nothing that would be refused", async ({
  page,
  warpline,
}) => {
  await warpline.importRecording("train");
  const invitation = await warpline.run("users", "add", "ada", "--role", "viewer");
  await page.goto(warpline.url(`/${/#token=[^'\s]+/.exec(invitation)![0]}`));

  await expect(page.getByRole("link", { name: "train" })).toBeVisible();
  await expect(page.getByRole("link", { name: "New run" })).toHaveCount(0);
  await expect(page.getByRole("button", { name: /Import files|Actions for/ })).toHaveCount(0);
  await page.getByRole("link", { name: "train" }).click();
  await expect(page.getByRole("button", { name: "Download" })).toBeVisible();
  await expect(page.getByRole("button", { name: "Pin" })).toHaveCount(0);
  await page.getByRole("button", { name: "Account" }).click();
  await expect(page.getByText("Viewer", { exact: true })).toBeVisible();

  await warpline.run("users", "remove", "ada");
  await page.reload();
  await expect(page.getByRole("heading", { name: "Sign in to Warpline" })).toBeVisible();
});

test("an operator pins a report", async ({ page, warpline }) => {
  const { id } = await warpline.importRecording("train");
  await page.goto(warpline.link(`/reports/${id}`));
  await page.getByRole("button", { name: "Pin", exact: true }).click();
  await expect(page.getByText("Pinned", { exact: true })).toBeVisible();
  expect(await warpline.json("show", id)).toMatchObject({ pinned: true });
  await page.getByRole("button", { name: "Unpin" }).click();
  await expect(page.getByText("Pinned", { exact: true })).toHaveCount(0);
});
