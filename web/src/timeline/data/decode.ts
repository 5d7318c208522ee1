// Reads a TimelineWindow straight into typed arrays. The generated decoder checks and appends each
// of a window's hundreds of thousands of numbers on its own, which would stall several frames.
import { fromBinary } from "@bufbuild/protobuf";
import { BinaryReader } from "@bufbuild/protobuf/wire";
import {
  CounterWindowSchema,
  LaneWindowSchema,
  RowWindowSchema,
  TimelineLabelSchema,
  TimelineWindowSchema,
  type TimelineLabel,
} from "../../gen/warpline/v1/timeline_pb";

/** The columns of timeline.proto's LaneWindow. */
export interface Lane {
  startNs: Float64Array;
  endNs: Float64Array;
  count: Uint32Array;
  index: Uint32Array;
  label: Uint32Array;
  coverage: Uint8Array;
}

export interface Counter {
  startNs: Float64Array;
  min: Float64Array;
  max: Float64Array;
  /** For a GPU's metric, the mean. */
  last: Float64Array;
  /** Empty unless it is a GPU's metric, which has gaps. */
  endNs: Float64Array;
}

export interface DecodedRow {
  row: number;
  lanes: Lane[];
  counter?: Counter;
  /** Shared by the rows of one reply. */
  labels: TimelineLabel[];
}

const NO_BYTES = new Uint8Array();
const VARINT = 0;
const LENGTH_DELIMITED = 2;

/** The fields of one message. The server writes each packed column in one piece. */
class Fields {
  private readonly pieces: Uint8Array[][] = [];
  private readonly integers: number[] = [];

  constructor(bytes: Uint8Array) {
    const reader = new BinaryReader(bytes);
    while (reader.pos < reader.len) {
      const [number, type] = reader.tag();
      const wireType: number = type;
      if (wireType === LENGTH_DELIMITED) (this.pieces[number] ??= []).push(reader.bytes());
      else if (wireType === VARINT) this.integers[number] = Number(reader.uint64());
      else reader.skip(type, number);
    }
  }

  integer(field: { number: number }): number {
    return this.integers[field.number] ?? 0;
  }

  all(field: { number: number }): Uint8Array[] {
    return this.pieces[field.number] ?? [];
  }

  /** A copy, which is aligned and does not keep the whole reply alive. */
  bytes(field: { number: number }): Uint8Array {
    return new Uint8Array(this.all(field)[0] ?? NO_BYTES);
  }

  /** The wire is little-endian, as is every machine that runs a browser. */
  doubles(field: { number: number }): Float64Array {
    return new Float64Array(this.bytes(field).buffer);
  }

  varints(field: { number: number }, count: number): Uint32Array {
    const bytes = this.all(field)[0] ?? NO_BYTES;
    const values = new Uint32Array(count);
    for (let at = 0, item = 0, shift = 0; at < bytes.length; at++) {
      const byte = bytes[at]!;
      values[item]! |= (byte & 0x7f) << shift;
      if (byte < 0x80) item++;
      shift = byte < 0x80 ? 0 : shift + 7;
    }
    return values;
  }
}

function decodeLane(bytes: Uint8Array): Lane {
  const fields = new Fields(bytes);
  const { field } = LaneWindowSchema;
  const startNs = fields.doubles(field.startNs);
  return {
    startNs,
    endNs: fields.doubles(field.endNs),
    count: fields.varints(field.count, startNs.length),
    index: fields.varints(field.index, startNs.length),
    label: fields.varints(field.label, startNs.length),
    coverage: fields.bytes(field.coverage),
  };
}

function decodeCounter(bytes: Uint8Array): Counter {
  const fields = new Fields(bytes);
  const { field } = CounterWindowSchema;
  return {
    startNs: fields.doubles(field.startNs),
    min: fields.doubles(field.min),
    max: fields.doubles(field.max),
    last: fields.doubles(field.last),
    endNs: fields.doubles(field.endNs),
  };
}

export function decodeWindow(bytes: Uint8Array): DecodedRow[] {
  const window = new Fields(bytes);
  const labels = window
    .all(TimelineWindowSchema.field.labels)
    .map((label) => fromBinary(TimelineLabelSchema, label));
  return window.all(TimelineWindowSchema.field.rows).map((row) => {
    const fields = new Fields(row);
    const { field } = RowWindowSchema;
    return {
      row: fields.integer(field.row),
      lanes: fields.all(field.lanes).map(decodeLane),
      counter: fields.all(field.counter).map(decodeCounter)[0],
      labels,
    };
  });
}
