import { existsSync } from "node:fs";
import path from "node:path";
import { defineConfig } from "@playwright/test";

function findChromium(): string {
  const found = (process.env.PATH ?? "")
    .split(path.delimiter)
    .flatMap((directory) => ["chromium", "chromium-browser"].map((n) => path.join(directory, n)))
    .find((candidate) => existsSync(candidate));
  if (!found) throw new Error("The browser tests need chromium on PATH: apt-get install chromium");
  return found;
}

export default defineConfig({
  testDir: "tests",
  workers: 1,
  reporter: "list",
  timeout: 60_000,
  expect: { timeout: 10_000 },
  use: {
    viewport: { width: 1366, height: 768 },
    screenshot: "only-on-failure",
    launchOptions: { executablePath: findChromium() },
  },
});
