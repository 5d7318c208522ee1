import { execFile, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

const REPOSITORY = fileURLToPath(new URL("../..", import.meta.url));
export const BIN = path.resolve(process.env.WARPLINE_BIN ?? `${REPOSITORY}/build/bin`);
const PROGRAM = path.join(BIN, "warpline");

export function fixturePath(file: string): string {
  return path.resolve(REPOSITORY, "tests/fixtures", file);
}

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

  private constructor(
    private readonly home: string,
    variables: Record<string, string>,
  ) {
    this.env = { ...process.env, ...variables, WARPLINE_HOME: home };
    // These would send the commands to the developer's own server.
    delete this.env.WARPLINE_SERVER;
    delete this.env.WARPLINE_TOKEN;
    this.up = spawn(PROGRAM, ["up", "--listen", "127.0.0.1:0"], {
      env: this.env,
      stdio: ["ignore", "pipe", "inherit"],
    });
  }

  /** `variables` are added to the environment of the server, the agent and the commands. */
  static async start(variables: Record<string, string> = {}): Promise<Warpline> {
    const warpline = new Warpline(await mkdtemp(path.join(tmpdir(), "warpline-web-")), variables);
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
    return this.importFixture("train.wlr", name, "source=recording");
  }

  /** `file` is absolute or under tests/fixtures, and each tag is KEY=VALUE. */
  async importFixture(file: string, name: string, ...tags: string[]): Promise<Shown> {
    await this.run(
      "import",
      fixturePath(file),
      "--name",
      name,
      ...tags.flatMap((tag) => ["--tag", tag]),
    );
    return this.json<Shown>("show", name);
  }

  /** What a command prints with `--format json`. */
  async json<Result>(...args: string[]): Promise<Result> {
    return JSON.parse(await this.run(...args, "--format", "json")) as Result;
  }

  async stats(report: string, table: string, ...flags: string[]): Promise<StatsRow[]> {
    type Stats = { tables: [{ rows: StatsRow[] }] };
    return (await this.json<Stats>("stats", report, "--report", table, ...flags)).tables[0].rows;
  }

  async run(...args: string[]): Promise<string> {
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
