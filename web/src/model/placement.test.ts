import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { PlacementSchema } from "../gen/warpline/v1/report_pb";
import { describePlacement } from "./placement";

const described = (fields: MessageInitShape<typeof PlacementSchema>) =>
  describePlacement(create(PlacementSchema, fields));

test("names are preferred to ids", () => {
  const ids = { podUid: "7f3a", containerId: "0123456789abcdef" };
  expect(described({ ...ids, podNamespace: "ml", pod: "train-0", container: "main" })).toBe(
    "pod ml/train-0, container main",
  );
  expect(described(ids)).toBe("pod 7f3a, container 0123456789ab");
  expect(described({ slurmJob: "812" })).toBe("Slurm job 812");
  expect(describePlacement(undefined)).toBe("");
});
