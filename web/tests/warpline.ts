import { execFile, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

const REPOSITORY = fileURLToPath(new URL("../..", import.meta.url));
const PROGRAM = path.resolve(process.env.WARPLINE_BIN ?? `${REPOSITORY}/build/bin`, "warpline");
const RECORDING = path.join(REPOSITORY, "tests/fixtures/train.wlr");

export interface Shown {
  id: string;
  kernel_count: number;
  lost_events: number;
}

export interface StatsRow {
  name: string;
  total_ns: number;
  count: number;
}

/** The real server and agent, on a home directory of their own. */
export class Warpline {
  signInUrl = "";
  private readonly env: NodeJS.ProcessEnv;
  private readonly up: ChildProcess;

  private constructor(private readonly home: string) {
    this.env = { ...process.env, WARPLINE_HOME: home };
    // These would send the commands to the developer's own server.
    delete this.env.WARPLINE_SERVER;
    delete this.env.WARPLINE_TOKEN;
    this.up = spawn(PROGRAM, ["up", "--listen", "127.0.0.1:0"], {
      env: this.env,
      stdio: ["ignore", "pipe", "inherit"],
    });
  }

  static async start(): Promise<Warpline> {
    const warpline = new Warpline(await mkdtemp(path.join(tmpdir(), "warpline-web-")));
    try {
      warpline.signInUrl = await warpline.firstLine();
    } catch (error) {
      await warpline.stop();
      throw error;
    }
    return warpline;
  }

  async stop(): Promise<void> {
    if (this.up.kill("SIGINT")) await once(this.up, "exit");
    await rm(this.home, { recursive: true, force: true });
  }

  get token(): string {
    return new URL(this.signInUrl).hash.replace("#token=", "");
  }

  url(route: string): string {
    return new URL(this.signInUrl).origin + route;
  }

  /** A link to `route` that signs in. */
  link(route: string): string {
    return `${this.url(route)}#token=${this.token}`;
  }

  async importRecording(name: string): Promise<Shown> {
    await this.run("import", RECORDING, "--name", name, "--tag", "source=recording");
    return JSON.parse(await this.run("show", name, "--format", "json")) as Shown;
  }

  async stats(report: string, table: string): Promise<StatsRow[]> {
    const json = await this.run("stats", report, "--report", table, "--format", "json");
    return (JSON.parse(json) as { tables: [{ rows: StatsRow[] }] }).tables[0].rows;
  }

  private async run(...args: string[]): Promise<string> {
    return (await promisify(execFile)(PROGRAM, args, { env: this.env, maxBuffer: 1 << 26 })).stdout;
  }

  private firstLine(): Promise<string> {
    return new Promise((resolve, reject) => {
      createInterface({ input: this.up.stdout! }).once("line", (line) => resolve(line.trim()));
      this.up.once("error", reject);
      this.up.once("exit", (code) => reject(new Error(`warpline up exited with status ${code}`)));
      setTimeout(() => reject(new Error("warpline up printed no URL")), 30_000).unref();
    });
  }
}
