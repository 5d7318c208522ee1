import type { Report } from "../../gen/warpline/v1/api_pb";
import type { MemorySpace } from "../../gen/warpline/v1/memory_pb";
import { momentHref } from "../../model/links";
import { numberOfGpu, summaryOf } from "../../model/report";
import type { Span } from "../../timeline/location";
import { around, between, contains } from "../../timeline/viewport";

const SHARE_OF_RUN = 1 / 50;
const LEAST_VIEW_NS = 1000;

/** The timeline with a mark at a moment. It shows the chart's `zoom` if that holds the moment. */
export function timelineAt(report: Report, timeNs: bigint, space?: MemorySpace, zoom?: Span) {
  const { wallNs, gpus } = summaryOf(report);
  const ns = Number(timeNs);
  const near = around(ns, Math.max(Number(wallNs) * SHARE_OF_RUN, LEAST_VIEW_NS));
  const view = zoom && contains(zoom, between(ns, ns)) ? zoom : near;
  const gpu = gpus.length > 1 ? space?.gpu : undefined;
  return momentHref(report.id, ns, view, gpu && numberOfGpu(gpu));
}
