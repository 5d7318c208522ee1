import { existsSync } from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { test } from "./fixtures";

const BIN = process.env.WARPLINE_BIN ?? fileURLToPath(new URL("../../build/bin", import.meta.url));

/** For the rest of a file, or of a test. */
export function skipWithoutAgent(): void {
  const built = existsSync(path.join(BIN, "warpline-agent"));
  test.skip(!built, "warpline-agent was not built, as the CUDA headers are missing");
}
