import { expect, test, vi } from "vitest";
import { WindowCache } from "./cache";
import type { DecodedRow } from "./decode";
import { WindowFetcher, type WindowRequest } from "./fetcher";

const at = (startNs: number) => ({ startNs, endNs: startNs + 1000 });

function setUp() {
  const calls: { request: WindowRequest; signal: AbortSignal; reply(rows: number[]): unknown }[] =
    [];
  const cache = new WindowCache();
  const onSettled = vi.fn();
  const load = (request: WindowRequest, signal: AbortSignal) =>
    new Promise<DecodedRow[]>((resolve) => {
      const reply = (rows: number[]) =>
        resolve(rows.map((row) => ({ row, lanes: [], labels: [] })));
      calls.push({ request, signal, reply });
    });
  const answer = async (call: number, rows: number[]) => {
    calls[call]!.reply(rows);
    await new Promise((resolve) => setTimeout(resolve));
  };
  return { calls, cache, onSettled, answer, fetcher: new WindowFetcher(cache, load, onSettled) };
}

test("it fetches three viewports, and again before the view runs out of them", async () => {
  const { calls, answer, fetcher } = setUp();
  fetcher.want([1], at(0), 1);
  fetcher.want([1], at(10), 1);
  expect(calls.map(({ request }) => request)).toEqual([
    { startNs: -1000, endNs: 2000, bucketNs: 1, rows: [1] },
  ]);
  await answer(0, [1]);
  fetcher.want([1], at(400), 1);
  expect(calls).toHaveLength(1);
  fetcher.want([1], at(600), 1);
  expect(calls).toHaveLength(2);
});

test("a request that the view has left is dropped, with its reply", async () => {
  const { calls, cache, onSettled, answer, fetcher } = setUp();
  fetcher.want([1], at(0), 1);
  fetcher.want([1], at(9000), 1);
  expect(calls.map(({ signal }) => signal.aborted)).toEqual([true, false]);
  await answer(0, [1]);
  expect(cache.has(1, at(0), 1)).toBe(false);
  expect(onSettled).not.toHaveBeenCalled();
});

test("rows that a reply leaves out are asked for again, and an empty reply is an error", async () => {
  const { calls, onSettled, answer, fetcher } = setUp();
  const rows = Array.from({ length: 130 }, (_, row) => row);
  fetcher.want(rows, at(0), 1);
  expect(calls[0]?.request.rows).toHaveLength(128);
  await answer(0, rows.slice(0, 127));
  fetcher.want(rows, at(0), 1);
  expect(calls[1]?.request.rows).toEqual([127, 128, 129]);
  await answer(1, []);
  expect(onSettled.mock.calls).toEqual([[undefined], [expect.any(Error)]]);
});
