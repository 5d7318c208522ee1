import { hashed, hashText } from "../../format/hash";
import { create } from "@bufbuild/protobuf";
import { FrameKind, NamedFrameSchema, type NamedFrame } from "../../gen/warpline/v1/cpu_pb";
import { Flame_NodesSchema, type Flame, type Flame_Nodes } from "../../gen/warpline/v1/flame_pb";

export const ROOT = 0;
const ROOT_FRAME = create(NamedFrameSchema, { kind: FrameKind.MISSING, name: "All" });

export interface Times {
  totalNs: number;
  selfNs: number;
  /** Both are 0 without a baseline. */
  baselineTotalNs: number;
  baselineSelfNs: number;
}

function hashOf({ name, module, file, line }: NamedFrame, byLine: boolean): number {
  return hashText(`${name}\n${module}\n${file}\n${byLine ? line : ""}`);
}

/** A reply's tree. A node is its place in depth-first order, so a subtree is a run of nodes. */
export class Tree {
  readonly nodes: Flame_Nodes;
  readonly size: number;
  readonly hasBaseline: boolean;
  readonly depth: Uint32Array;
  /** The node after the last of its subtree. */
  readonly end: Uint32Array;
  /** The time of everything to its left. */
  readonly startNs: Float64Array;
  private readonly paths: Uint32Array;

  constructor(
    readonly flame: Flame,
    readonly byLine: boolean,
  ) {
    this.nodes = flame.nodes ?? create(Flame_NodesSchema);
    const { parent, frame, totalNs, baselineTotalNs } = this.nodes;
    this.size = parent.length;
    this.hasBaseline = baselineTotalNs.length > 0;
    this.depth = new Uint32Array(this.size);
    this.end = Uint32Array.from(parent, (_, node) => node + 1);
    this.startNs = new Float64Array(this.size);
    this.paths = new Uint32Array(this.size);

    const hashes = flame.frames.map((one) => hashOf(one, byLine));
    const usedNs = new Float64Array(this.size);
    for (let node = 1; node < this.size; node++) {
      const above = parent[node]!;
      this.depth[node] = this.depth[above]! + 1;
      this.startNs[node] = this.startNs[above]! + usedNs[above]!;
      usedNs[above]! += totalNs[node]!;
      this.paths[node] = hashed(this.paths[above]! + 1, hashes[frame[node]!]!);
    }
    for (let node = this.size - 1; node > ROOT; node--) {
      this.end[parent[node]!] = Math.max(this.end[parent[node]!]!, this.end[node]!);
    }
  }

  get totalNs(): number {
    return this.nodes.totalNs[ROOT] ?? 0;
  }

  get baselineTotalNs(): number {
    return this.nodes.baselineTotalNs[ROOT] ?? 0;
  }

  frameOf(node: number): NamedFrame {
    return node === ROOT ? ROOT_FRAME : this.flame.frames[this.nodes.frame[node]!]!;
  }

  timesOf(node: number): Times {
    const { totalNs, selfNs, baselineTotalNs, baselineSelfNs } = this.nodes;
    return {
      totalNs: totalNs[node]!,
      selfNs: selfNs[node]!,
      baselineTotalNs: baselineTotalNs[node] ?? 0,
      baselineSelfNs: baselineSelfNs[node] ?? 0,
    };
  }

  childrenOf(node: number): number[] {
    const children = [];
    for (let child = node + 1; child < this.end[node]!; child = this.end[child]!) {
      children.push(child);
    }
    return children;
  }

  /** A name for the address. It comes from the frames above, so it outlasts a change of filter. */
  keyOf(node: number): string {
    return node === ROOT ? "" : this.paths[node]!.toString(36);
  }

  /** The root, if no node with any time has this key. */
  find(key: string): number {
    const node = this.paths.indexOf(parseInt(key, 36));
    return node > ROOT && this.nodes.totalNs[node]! > 0 ? node : ROOT;
  }
}
