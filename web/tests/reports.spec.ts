import { randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import { gunzipSync } from "node:zlib";
import { expect, type Page } from "@playwright/test";
import { formatCount } from "../src/format/units";
import { test } from "./fixtures";
import { fixturePath, type Warpline } from "./warpline";

const fixture = (name: string) =>
  readFile(new URL(`../../tests/fixtures/${name}`, import.meta.url));
const listOf = (page: Page) => page.getByRole("table", { name: "Reports" });
const namesOn = (page: Page) => listOf(page).getByRole("link");

/** Stores a report with one kernel, and returns its id. */
async function store(page: Page, warpline: Warpline, name: string, tags = {}): Promise<string> {
  async function post(method: string, data: object) {
    const headers = { Authorization: `Bearer ${warpline.token}` };
    const reply = await page.request.post(warpline.url(`/api/v1/${method}`), { headers, data });
    return (await reply.json()) as { upload: string; id: string };
  }
  const data = (await fixture("vec_add.wlr")).toString("base64");
  const { upload } = await post("Upload", { data });
  return (await post("ImportReport", { upload, name, tags })).id;
}

test("the list shows the newest first and leads to a report", async ({ page, warpline }) => {
  await warpline.importRecording("older");
  const shown = await warpline.importRecording("train");

  await page.goto(warpline.signInUrl);
  const list = listOf(page);
  await expect(namesOn(page)).toHaveText(["train", "older"]);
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

test("a search finds part of a kernel's name, and lives in the address", async ({
  page,
  warpline,
}) => {
  await warpline.importRecording("big");
  await store(page, warpline, '100% "small" (a+b)');
  await page.goto(warpline.signInUrl);
  await expect(namesOn(page)).toHaveCount(2);
  await page.keyboard.press("/");
  await page.keyboard.type("softMAX");
  await expect(namesOn(page)).toHaveText(["big"]);
  await expect(listOf(page).locator("mark")).toContainText([/softmax/i]);

  const search = page.getByRole("searchbox");
  await search.fill('0% "sm (a+');
  await expect(namesOn(page)).toHaveText([/small/]);
  await page.reload();
  await expect(search).toHaveValue('0% "sm (a+');
  await expect(namesOn(page)).toHaveText([/small/]);

  await search.fill("nothing-has-this");
  await page.getByRole("button", { name: "Show all reports" }).click();
  await expect(search).toHaveValue("");
  await expect(namesOn(page)).toHaveCount(2);
});

test("filters narrow the list, and a tag leads to its trend", async ({ page, warpline }) => {
  await store(page, warpline, "a", { branch: "main", size: "1" });
  await store(page, warpline, "b", { branch: "main", size: "2" });
  await store(page, warpline, "c", { branch: "next" });
  await page.goto(warpline.signInUrl);
  await listOf(page).getByRole("button", { name: "branch=main" }).first().click();
  await page.getByRole("menuitem", { name: "Filter by this tag" }).click();
  await expect(namesOn(page)).toHaveText(["b", "a"]);

  const tag = page.getByRole("textbox", { name: "Tag" });
  await tag.fill("e=1");
  await page.getByRole("option", { name: "size=1" }).click();
  await expect(tag).toHaveValue("");
  for (const name of ["GPU", "User"]) {
    await page.getByRole("textbox", { name }).click();
    await page.getByRole("listbox", { name }).getByRole("option").click();
  }
  await page.getByRole("button", { name: /^Date/ }).click();
  await page.getByRole("button", { name: "Last 7 days" }).click();
  await expect(page).toHaveURL(/gpu=.*user=.*since=.*tag=branch%3Dmain&tag=size%3D1$/);
  await page.reload();
  await expect(namesOn(page)).toHaveText(["a"]);

  await page.getByRole("button", { name: "Remove size=1" }).press("Enter");
  await expect(namesOn(page)).toHaveText(["b", "a"]);
  await page.getByRole("button", { name: /^Date/ }).click();
  await page.getByLabel("To", { exact: true }).fill("2001-01-01");
  await expect(page.getByRole("heading", { name: "No report matches" })).toBeVisible();
  await page.getByRole("link", { name: "See the trend" }).click();
  await expect(page).toHaveURL(/\/trend\?tag=branch%3Dmain/);
});

test("a sorted page holds still while reports arrive", async ({ page, warpline }) => {
  for (let n = 36; n >= 10; n--) await store(page, warpline, `r${n}`);
  await page.goto(warpline.signInUrl);
  const heading = page.getByRole("button", { name: "Report", exact: true });
  await heading.click();
  await heading.click();
  await expect(namesOn(page).first()).toHaveText("r36");
  await page.getByRole("button", { name: "Next page" }).click();
  await expect(page.getByText("26–27 of 27 reports")).toBeVisible();

  await store(page, warpline, "r99");
  await page.reload();
  await expect(page.getByText("27–28 of 28 reports")).toBeVisible();
  await expect(namesOn(page)).toHaveText(["r11", "r10"]);

  await page.getByRole("checkbox", { name: "Select all" }).check();
  await page.getByRole("button", { name: "Delete…" }).click();
  await page
    .getByRole("dialog", { name: "Delete 2 reports?" })
    .getByRole("button", { name: "Delete" })
    .click();
  await expect(page.getByText("1–25 of 26 reports")).toBeVisible();
  await expect(page.getByRole("region", { name: "Selection" })).toBeHidden();
});

test("a report is renamed, tagged and deleted from the keyboard", async ({ page, warpline }) => {
  await store(page, warpline, "draft", { keep: "1", size: "1" });
  await page.goto(warpline.signInUrl);
  async function choose(name: string) {
    await page.getByRole("button", { name: /^Actions for/ }).press("Enter");
    await expect(page.getByRole("menu").locator(":focus")).toBeAttached();
    await page.getByRole("menuitem", { name }).press("Enter");
  }

  await choose("Rename");
  await expect(page.getByRole("textbox", { name: "Name" })).toBeFocused();
  await page.keyboard.type("latest\n");
  await expect(page.getByText("always means the newest report")).toBeVisible();
  await page.keyboard.type(" good\n");
  await expect(page.getByRole("link", { name: "latest good" })).toBeFocused();

  await choose("Edit tags");
  await expect(page.getByRole("textbox", { name: "Tags" })).toBeFocused();
  await page.keyboard.type("size=2\nnote=a,b\n\n");
  await expect(page.getByRole("link", { name: "latest good" })).toBeFocused();
  await page.reload();
  await expect(listOf(page).getByRole("button", { name: /^(keep|note|size)=/ })).toHaveText([
    "keep=1",
    "note=a,b",
    "size=2",
  ]);

  await choose("Delete");
  await expect(page.getByRole("button", { name: "Keep", exact: true })).toBeFocused();
  await page.keyboard.press("Enter");
  await expect(page.getByRole("button", { name: /^Actions for/ })).toBeFocused();
  await expect(page.getByRole("menu")).toBeHidden();
  await choose("Delete");
  await page.getByRole("dialog").getByRole("button", { name: "Delete" }).press("Enter");
  await expect(page.getByRole("heading", { name: "No reports yet" })).toBeVisible();
});

test("two reports from different searches are compared", async ({ page, warpline }) => {
  const before = await store(page, warpline, "before");
  const after = await store(page, warpline, "after");
  await page.goto(warpline.link("/?q=after"));
  await page.getByRole("checkbox", { name: "Select after" }).check();
  await page.getByRole("searchbox").fill("before");
  await page.getByRole("checkbox", { name: "Select before" }).check();
  await page.getByRole("region", { name: "Selection" }).getByRole("link").click();
  await expect(page).toHaveURL(warpline.url(`/compare?base=${before}&new=${after}`));
});

test("chosen files are imported in pieces, and a bad one says why", async ({ page, warpline }) => {
  const trace = JSON.parse(
    gunzipSync(await fixture("kineto/vec_add.json.gz")).toString(),
  ) as object;
  const large = JSON.stringify({ ...trace, padding: randomBytes(3 << 20).toString("hex") });
  await page.goto(warpline.signInUrl);
  const choosing = page.waitForEvent("filechooser");
  await page.getByRole("button", { name: "Import files" }).click();
  await (
    await choosing
  ).setFiles([
    { name: "notes.txt", mimeType: "text/plain", buffer: Buffer.from("no trace") },
    { name: "large.json", mimeType: "application/json", buffer: Buffer.from(large) },
  ]);
  const imports = page.getByRole("list", { name: "Imports" });
  await expect(imports.getByRole("alert")).toContainText(/\.wlr|Warpline/);
  await expect(imports.getByRole("status")).toContainText("Imported, with");
  await expect(namesOn(page)).toHaveText(["large"]);
  await page.getByRole("button", { name: "Dismiss notes.txt" }).click();
  await expect(imports.getByRole("listitem")).toHaveCount(1);
});

test("files may be dropped anywhere", async ({ page, warpline }) => {
  await page.goto(warpline.signInUrl);
  await expect(page.getByRole("heading", { name: "No reports yet" })).toBeVisible();
  const browser = await page.context().newCDPSession(page);
  const files = [fixturePath("kineto/graph.json.gz"), fixturePath("nvidia-params-580.txt")];
  const data = { items: [], files, dragOperationsMask: 1 };
  const send = (type: "dragEnter" | "dragOver" | "drop") =>
    browser.send("Input.dispatchDragEvent", { type, x: 700, y: 700, data });
  const overlay = page.locator(".mantine-DropzoneFullScreen-fullScreen");
  await expect(overlay).toHaveCSS("opacity", "0");
  await send("dragEnter");
  await send("dragOver");
  await expect(overlay).toHaveCSS("opacity", "1");
  await send("dragOver");
  await send("drop");
  await expect(overlay).toHaveCSS("opacity", "0");
  await expect(namesOn(page)).toHaveText(["graph"]);
  await expect(page.getByRole("alert")).toContainText("Not imported");
  await page.getByRole("link", { name: "Open the report" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("graph");
});
