// Windows for tests, written by the generated encoder and read by the timeline's decoder.
import { create, toBinary, type MessageInitShape } from "@bufbuild/protobuf";
import { TimelineWindowSchema } from "../../gen/warpline/v1/timeline_pb";
import type { CachedWindow } from "./cache";
import { decodeWindow, type DecodedRow } from "./decode";

export function throughTheWire(
  window: MessageInitShape<typeof TimelineWindowSchema>,
): DecodedRow[] {
  return decodeWindow(toBinary(TimelineWindowSchema, create(TimelineWindowSchema, window)));
}

/** One lane of slices, each given as a start, an end and perhaps a coverage. */
export function windowOf(
  [startNs, endNs]: [number, number],
  { row = 0, bucketNs = 1, slices = [] as [number, number, number?][] } = {},
): CachedWindow {
  const lane = {
    startNs: slices.map(([start]) => start),
    endNs: slices.map(([, end]) => end),
    count: slices.map(() => 1),
    index: slices.map((_, place) => place),
    label: slices.map((_, place) => place),
    coverage: new Uint8Array(slices.map(([, , coverage = 255]) => coverage)),
  };
  const labels = slices.map((_, place) => ({ name: `slice ${place}` }));
  const [decoded] = throughTheWire({ rows: [{ row, lanes: [lane] }], labels });
  return { ...decoded!, startNs, endNs, bucketNs };
}
