import { expect } from "@playwright/test";
import { test } from "./fixtures";
import { skipWithoutAgent } from "./fleet";

skipWithoutAgent();

interface Hosts {
  hosts: [{ name: string; policy: string; info: { checks: { detail: string; fix?: string }[] } }];
}

test("a host shows its policy, checks and fixes", async ({ page, warpline }) => {
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.goto(warpline.link("/hosts"));
  await expect(page.getByText("1 of 1 online")).toBeVisible();
  await page.getByRole("button", { name: "Check again" }).click();
  await expect(page.getByText(/^Checked at /)).toBeVisible({ timeout: 45_000 });

  const headers = { Authorization: `Bearer ${warpline.token}` };
  const reply = await page.request.post(warpline.url("/api/v1/ListHosts"), { headers, data: {} });
  const [host] = ((await reply.json()) as Hosts).hosts;
  const card = page.getByRole("region", { name: host.name });
  await expect(card).toContainText(host.policy);
  const rows = card.getByRole("list", { name: "Checks" }).getByRole("listitem");
  await expect(rows).toHaveCount(4);
  for (const [index, { detail, fix }] of host.info.checks.entries()) {
    await expect(rows.nth(index)).toContainText(detail.split("`")[0]!);
    if (!fix) continue;
    await rows.nth(index).getByRole("button", { name: "Copy the fix" }).click();
    await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe(fix);
  }

  await card.getByRole("link", { name: "Run here" }).click();
  await expect(page.getByLabel("Host", { exact: true })).toHaveValue(host.name);
});

test("a host shows other vendors' GPUs, its drivers and their problems", async ({
  page,
  warpline,
}) => {
  const info = {
    other_gpus: [{ name: "AMD <b>Radeon</b>", kernel_driver: "amdgpu", problem: "Run `fix it`." }],
    drivers: [
      { api: "Vulkan", name: "radv", version: "Mesa 24.0", devices: ["Radeon"] },
      { api: "Vulkan", name: "intel_icd.json" },
      { api: "OpenCL", name: "amdocl64.icd", problem: "Its library does not load." },
    ],
  };
  const json = { hosts: [{ name: "amd1", online: true, info }] };
  await page.route("**/api/v1/ListHosts", (route) => route.fulfill({ json }));
  await page.goto(warpline.link("/hosts"));
  const card = page.getByRole("region", { name: "amd1" });
  await expect(card.getByRole("definition")).toHaveText([
    "AMD <b>Radeon</b>amdgpu",
    "radvMesa 24.0 · Radeon",
  ]);
  const problems = card.getByRole("list", { name: "Problems" }).getByRole("listitem");
  await expect(problems).toContainText(["Run fix it", "Its library does not load."]);
});

test("the page says how to add a host", async ({ page, warpline }) => {
  await page.goto(warpline.link("/hosts"));
  await page.getByRole("button", { name: "Add a host" }).press("Enter");
  await expect(page.getByRole("dialog")).toContainText("warpline hosts add");
});

test("a server without hosts says so where one is needed", async ({ page, warpline }) => {
  // `warpline up` always joins its own machine.
  await page.route("**/api/v1/ListHosts", (route) => route.fulfill({ json: {} }));
  for (const path of ["/hosts", "/runs/new"]) {
    await page.goto(warpline.link(path));
    await expect(page.getByRole("heading", { name: "No hosts yet" })).toBeVisible();
    await expect(page.getByText("warpline hosts add")).toBeVisible();
  }
});
