import { expect, test } from "vitest";
import { addressOf, excerpt, isFiltered, parseView, requestOf, type View } from "./view";

test("a view survives its address", () => {
  const view: View = {
    q: "100% a&b+c",
    host: "gpu1",
    gpu: "NVIDIA H100",
    user: "ada",
    tags: ["a=b=c", "nightly"],
    since: "2025-03-01",
    until: "2025-03-31",
    sort: "name",
    ascending: true,
    page: "7.1.x#y",
  };
  expect(parseView(new URL(addressOf(view), "http://host").search)).toEqual(view);
});

test("nonsense in an address is ignored", () => {
  const view = parseView("sort=constructor&since=2025-02-30&until=9999-01-01&tag=");
  expect(addressOf(view)).toBe("/");
  expect(isFiltered(view)).toBe(false);
});

test("both of the days are included, in local time", () => {
  const { filter } = requestOf(parseView("since=2025-03-31&until=2025-03-31"));
  expect(filter.sinceUnixNs).toBe(BigInt(new Date(2025, 2, 31).getTime()) * 1_000_000n);
  expect(filter.beforeUnixNs).toBe(BigInt(new Date(2025, 3, 1).getTime()) * 1_000_000n);
});

test("an excerpt starts shortly before the match", () => {
  expect(excerpt(`${"x".repeat(90)}Gemm_f16`, "train gemm")).toBe(`…${"x".repeat(40)}Gemm_f16`);
  expect(excerpt("sgemm", "gemm")).toBe("sgemm");
});
