import { expect } from "@playwright/test";
import { spawn } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { test } from "./fixtures";
import { skipWithoutAgent } from "./fleet";
import { BIN, type Warpline } from "./warpline";

skipWithoutAgent();

async function join(warpline: Warpline, name: string, spool: string, ...flags: string[]) {
  const token = /WARPLINE_TOKEN=(\S+)/.exec(await warpline.run("hosts", "add", name))?.[1];
  const user = String(process.getuid?.());
  return spawn(
    path.join(BIN, "warpline-agent"),
    ["--server", warpline.url(""), "--spool", spool, "--run-as", user, "--quiet", ...flags],
    { env: { ...process.env, WARPLINE_TOKEN: token }, stdio: "inherit" },
  );
}

test("hosts chosen by label give one report, which names the one that failed", async ({
  page,
  warpline,
}, info) => {
  const label = "--label=pool=train";
  const agents = [
    await join(warpline, "willing", info.outputPath("willing"), label, "--allow=*"),
    await join(warpline, "unwilling", info.outputPath("unwilling"), label),
  ];
  try {
    await expect(async () => {
      await page.goto(warpline.link("/hosts"));
      await expect(page.getByText("3 of 3 online")).toBeVisible({ timeout: 2000 });
    }).toPass();
    await expect(page.getByRole("region", { name: "unwilling" })).toContainText("pool=train");

    await page.goto(warpline.url("/runs/new?host=willing"));
    await page.getByRole("textbox", { name: "Command" }).fill("printenv WARPLINE_HOST_COUNT");
    await page.getByRole("textbox", { name: "Also on" }).click();
    await page.getByRole("option", { name: "pool=train" }).click();
    await page.keyboard.press("Escape");
    await expect(page.getByText("--host willing,unwilling")).toBeVisible();
    await page.getByRole("button", { name: "Start run" }).click();

    const members = page.getByRole("table", { name: "Hosts" }).getByRole("row");
    await expect(members).toContainText([/^willingDone/, /^unwillingFailed/]);
    await expect(page.getByRole("log")).toHaveText("willing: 2\n");
    await expect(page.getByRole("status", { name: "State" })).toContainText("Partial");
    await page.getByRole("link", { name: "Open report" }).click();
    await expect(page.getByText(/The report is partial. It lacks unwilling/)).toBeVisible();
  } finally {
    await Promise.all(agents.filter((agent) => agent.kill()).map((agent) => once(agent, "exit")));
  }
});
