import { expect, test } from "vitest";
import { NEW_DRAFT, specOf } from "./draft";

test("a rule on a range is a flight recorder of all processes", () => {
  const { spec, errors } = specOf(NEW_DRAFT);
  expect(errors).toEqual({});
  expect(spec.attach).toBeUndefined();
  expect(spec.watch).toMatchObject({
    when: { case: "slowRange", value: { name: "step", overNs: 200_000_000n } },
    beforeNs: 2_000_000_000n,
    maxReports: 0,
  });
});

test("a watch may trace tensors, with all that they bring", () => {
  expect(specOf(NEW_DRAFT).spec.trace).toEqual([]);
  const { spec } = specOf({ ...NEW_DRAFT, trace: "tensors" });
  expect(spec.trace).toEqual(["cuda", "nvtx", "memory", "tensors"]);
});

test("only the fields of the chosen rule count", () => {
  const draft = { ...NEW_DRAFT, over: "soon", cooldown: "later", level: "half" };
  expect(Object.keys(specOf(draft).errors).sort()).toEqual(["cooldown", "over"]);
  const { spec, errors } = specOf({ ...draft, kind: "every", target: "job", targetName: " 77" });
  expect(errors).toEqual({});
  expect([spec.watch?.cooldownNs, spec.attach?.slurmJob]).toEqual([0n, "77"]);
});
