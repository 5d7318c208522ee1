import { fromJson, type JsonValue } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { ReportSchema } from "../gen/warpline/v1/api_pb";
import { flagsOf, tagsOf } from "./flags";

test.each<[JsonValue, string[]]>([
  [{ ending: { exit: { code: 0 } } }, []],
  [{ ending: {} }, ["Ran on"]],
  [{ ending: {}, imported: true }, ["Imported"]],
  [{ ending: { exit: { code: 3 } } }, ["Exit status 3"]],
  [{ ending: { exit: { signal: 11 } } }, ["Crashed (SIGSEGV)"]],
  [{ ending: { exit: { signal: 40 } } }, ["Killed (signal 40)"]],
  [{ ending: { exit: { signal: 15 }, cancelled: true } }, ["Cancelled"]],
  [{ summary: { truncated: true, lost_events: "1200" } }, ["Truncated", "1,200 lost events"]],
  [{ imported: true }, ["Imported"]],
  [
    { summary: { truncated: true }, origin: { parts: [{ host: "b", failure: "it was offline" }] } },
    ["Partial"],
  ],
  [{ imported: true, tags: { source: "recording" } }, ["Recording, not a live run"]],
])("%j is flagged %j", (json, labels) => {
  expect(flagsOf(fromJson(ReportSchema, json)).map((flag) => flag.label)).toEqual(labels);
});

test("only the recording's own tag is hidden", () => {
  const tags = (source: string) => tagsOf(fromJson(ReportSchema, { tags: { source, b: "1" } }));
  expect(tags("recording")).toEqual(["b=1"]);
  expect(tags("ci")).toEqual(["b=1", "source=ci"]);
});
