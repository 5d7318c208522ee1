import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { KernelSourceSchema } from "../../../gen/warpline/v1/kernels_pb";
import { hottestInstruction, rowsOf, selectionOf, splitLines } from "./listing";

const SOURCE = create(KernelSourceSchema, {
  files: [{ path: "a.cu" }, { path: "b.h" }],
  lines: [
    { file: 1, line: 9, samples: 50n },
    { file: 0, line: 70, samples: 30n },
    { file: 0, line: 2, samples: 5n },
  ],
  instructions: [
    { file: 0, line: 70, samples: 10n },
    { file: 0, line: 70, samples: 20n },
    { file: 1, line: 9, samples: 50n },
    { samples: 1n },
  ],
});

test("a file keeps the sampled lines that its text lacks", () => {
  const rows = rowsOf(SOURCE.lines, 0, splitLines("one\r\ntwo\n"));
  expect(rows.map(({ number, text, sampled }) => [number, text, sampled?.samples])).toEqual([
    [1, "one", undefined],
    [2, "two", 5n],
    [70, "", 30n],
  ]);
  expect(rowsOf(SOURCE.lines, 0).map(({ number }) => number)).toEqual([2, 70]);
});

test.each([
  ["", { file: 1, line: 9 }],
  ["file=0", { file: 0, line: 70 }],
  ["file=0&line=3", { file: 0, line: 3 }],
  ["file=7&line=3&instruction=99", { file: 1, line: 9 }],
  ["file=1&instruction=0", { file: 0, line: 70, instruction: 0 }],
  ["file=0&instruction=3", { file: 0, line: 0, instruction: 3 }],
])("the address ?%s selects %j", (query, selection) => {
  expect(selectionOf(SOURCE, new URLSearchParams(query))).toEqual(selection);
});

test("a line leads to its own instruction with the most samples", () => {
  const of = (file: number, line: number) =>
    hottestInstruction(SOURCE.instructions, { file, line });
  expect([of(0, 70), of(0, 9), of(0, 0)]).toEqual([1, undefined, 2]);
});
