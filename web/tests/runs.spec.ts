import { expect, type Page } from "@playwright/test";
import { test } from "./fixtures";
import { skipWithoutAgent } from "./fleet";
import type { Shown } from "./warpline";

skipWithoutAgent();

const stateOf = (page: Page) => page.getByRole("status", { name: "State" });

async function start(page: Page, command: string) {
  await page.getByRole("textbox", { name: "Command" }).fill(command);
  await page.getByRole("button", { name: "Start run" }).click();
}

test("a run goes from the form to its report, and can be run again", async ({ page, warpline }) => {
  const script = String.raw`printf "\033[31m<b>$GREETING</b>\033[0m in $PWD\n"; echo oops >&2`;
  await page.goto(warpline.link("/runs"));
  await expect(page.getByRole("heading", { name: "No runs yet" })).toBeVisible();
  await page.getByRole("link", { name: "Profile a program" }).click();
  await page.getByRole("textbox", { name: "Command" }).fill(`sh -c '${script}'`);
  const words = page.getByRole("list", { name: "Arguments" }).getByRole("listitem");
  await expect(words).toHaveText(["sh", "-c", script]);
  await page.getByLabel("Directory").fill("/usr");
  await page.getByRole("button", { name: "Add a variable" }).click();
  await page.keyboard.type("GREETING");
  await page.getByLabel("Value of variable 1").fill("hello");
  await page.getByLabel("Name", { exact: true }).fill("greeting");
  await page.getByRole("textbox", { name: "Tags" }).fill("branch=main");
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Start run" }).click();

  await expect(stateOf(page)).toContainText("Done");
  await expect(page.getByRole("log")).toContainText("<b>hello</b> in /usr");
  await expect(page.getByRole("log")).toContainText("oops");
  await expect(page.getByRole("log")).not.toContainText("[31m");
  await page.getByRole("link", { name: "Open report" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("greeting");

  await page.goto(warpline.url("/runs"));
  const row = page.getByRole("row", { name: /greeting/ });
  await expect(row).toContainText("Done");
  await row.getByRole("link", { name: "Run again" }).click();
  await expect(words).toHaveText(["sh", "-c", script]);
  await expect(page.getByLabel("Value of variable 1")).toHaveValue("hello");
  await expect(page.getByText("branch=main", { exact: true })).toBeVisible();
});

test("output is live and bounded, and a run can be cancelled", async ({ page, warpline }) => {
  await page.goto(warpline.link("/runs/new"));
  await page.getByLabel("Duration").fill("5m");
  await start(page, "sh -c 'seq 300000; echo last; exec sleep 60'");
  await expect(page.getByRole("log")).toContainText("298,001 earlier lines not shown");
  await expect(stateOf(page)).toContainText("Recording");
  await expect(page.getByRole("progressbar", { name: "Capture" })).toBeAttached();

  await page.reload();
  await expect(page.getByRole("log")).toContainText(/300000\nlast\n$/);
  await page.getByRole("button", { name: "Cancel run" }).click();
  await expect(stateOf(page)).toContainText("Cancelled");
  await expect(page.getByRole("link", { name: "Open report" })).toBeVisible();
});

test("a run does not link to a deleted report", async ({ page, warpline }) => {
  await page.goto(warpline.link("/runs/new"));
  await start(page, "true");
  await expect(page.getByRole("link", { name: "Open report" })).toBeVisible();
  const headers = { Authorization: `Bearer ${warpline.token}` };
  const { id } = await warpline.json<Shown>("show", "latest");
  await expect(
    await page.request.post(warpline.url("/api/v1/DeleteReport"), {
      headers,
      data: { report: id },
    }),
  ).toBeOK();
  for (const url of [page.url(), warpline.url("/runs")]) {
    await page.goto(url);
    await expect(page.getByText("Report deleted")).toBeVisible();
    await expect(page.locator(`a[href="/reports/${id}"]`)).toHaveCount(0);
  }
});

test("mistakes are explained", async ({ page, warpline }) => {
  await page.goto(warpline.link("/runs/new"));
  await page.getByLabel("Delay").fill("soon");
  await start(page, "./app 'open");
  await expect(page.getByText("The quote ' is not closed.")).toBeVisible();
  await expect(page.getByText("Give a time like")).toBeVisible();
  await expect(page.getByRole("textbox", { name: "Command" })).toBeFocused();

  await page.getByLabel("Delay").clear();
  await page.keyboard.press("Tab");
  await page.getByRole("textbox", { name: "Command" }).fill("no-such-program > log");
  await expect(page.getByText("gets > as plain text")).toBeVisible();
  await page.keyboard.press("Control+Enter");
  await expect(stateOf(page)).toContainText(/^Failed.*no-such-program/);

  await page.goto(warpline.url("/runs/missing"));
  await expect(page.getByRole("heading", { name: "Run not found" })).toBeVisible();
});

test("an imported report fills in the form", async ({ page, warpline }) => {
  const { id } = await warpline.importRecording("train");
  await page.goto(warpline.link(`/runs/new?from=${id}`));
  await expect(page.getByRole("textbox", { name: "Command" })).toHaveValue(/train/);
  await expect(page.getByRole("note")).toContainText("imported file");
  await expect(page.getByText("source=recording")).toHaveCount(0);
});
