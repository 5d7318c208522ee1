import type { MemoryChart, MemoryChart_Flow } from "../../../gen/warpline/v1/kernels_pb";

/** Grid lines: units stand in the odd columns, and flows between them. `bottom` is exclusive. */
export interface Place {
  column: number;
  top: number;
  bottom: number;
}

/** Without flows, it stands for traffic that was not measured. */
export interface Link extends Place {
  flows: { flow: MemoryChart_Flow; rightwards: boolean }[];
}

const STAGES = [["kernel"], ["global", "local", "shared"], ["l1"], ["l2"], ["dram"]];

/** Left to right from the kernel to DRAM, without gaps for the units that a report lacks. */
export function layOut({ units: all, flows }: MemoryChart) {
  const units = all.filter(
    ({ id, hitRate, busy }) =>
      hitRate || busy || flows.some(({ from, to }) => from === id || to === id),
  );
  const known = STAGES.map((ids) => ids.filter((id) => units.some((unit) => unit.id === id)));
  const strangers = units.filter(({ id }) => !STAGES.flat().includes(id)).map(({ id }) => [id]);
  const stages = [...known, ...strangers].filter((ids) => ids.length > 0);
  const rows = Math.max(1, ...stages.map((ids) => ids.length));
  const places = new Map<string, Place>();
  for (const [stage, ids] of stages.entries()) {
    for (const [row, id] of ids.entries()) {
      const bottom = ids.length === 1 ? rows + 1 : row + 2;
      places.set(id, { column: 2 * stage + 1, top: row + 1, bottom });
    }
  }

  const links = new Map<string, Link>();
  /** Flows between units that are not neighbours. */
  const others: MemoryChart_Flow[] = [];
  for (const flow of flows) {
    const [from, to] = [places.get(flow.from), places.get(flow.to)];
    if (!from || !to || Math.abs(from.column - to.column) !== 2) {
      others.push(flow);
      continue;
    }
    const column = (from.column + to.column) / 2;
    const [top, bottom] = [Math.max(from.top, to.top), Math.min(from.bottom, to.bottom)];
    const key = `${column} ${top}`;
    const link = links.get(key) ?? { column, top, bottom, flows: [] };
    const rightwards = from.column < to.column;
    // Loads go above stores.
    link.flows[rightwards ? "push" : "unshift"]({ flow, rightwards });
    links.set(key, link);
  }
  for (let column = 2; column < 2 * stages.length; column += 2) {
    if ([...links.values()].some((link) => link.column === column)) continue;
    links.set(String(column), { column, top: 1, bottom: rows + 1, flows: [] });
  }
  return { units, stages: stages.length, places, links: [...links.values()], others };
}
