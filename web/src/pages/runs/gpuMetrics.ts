// The part of the run form that samples the whole GPU.
import type { RunSpec } from "../../gen/warpline/v1/run_pb";

export interface GpuMetricsDraft {
  gpuMetrics: "default" | "on" | "off";
  gpuMetricsRate: string;
}

export const DEFAULT_GPU_METRICS_HZ = 1000;
const MAX_GPU_METRICS_HZ = 10_000;

export function gpuMetricsDraftOf({ gpuMetrics, gpuMetricsHz }: RunSpec): GpuMetricsDraft {
  const asked = gpuMetrics ?? (gpuMetricsHz > 0 || undefined);
  return {
    gpuMetrics: asked === undefined ? "default" : asked ? "on" : "off",
    gpuMetricsRate: gpuMetricsHz ? String(gpuMetricsHz) : "",
  };
}

export function gpuMetricsSpecOf({ gpuMetrics, gpuMetricsRate }: GpuMetricsDraft) {
  const rate = gpuMetrics === "on" ? gpuMetricsRate.trim() : "";
  const isRate = /^\d+$/.test(rate) && +rate >= 1 && +rate <= MAX_GPU_METRICS_HZ;
  return {
    fields: {
      gpuMetrics: gpuMetrics === "default" ? undefined : gpuMetrics === "on",
      gpuMetricsHz: isRate ? Number(rate) : 0,
    },
    problem: rate && !isRate ? `Give a number from 1 to ${MAX_GPU_METRICS_HZ}.` : undefined,
  };
}

export function gpuMetricsFlagsOf({ gpuMetrics, gpuMetricsHz }: RunSpec): string[] {
  return [
    ...(gpuMetrics === undefined ? [] : [gpuMetrics ? "--gpu-metrics" : "--gpu-metrics=false"]),
    ...(gpuMetricsHz ? ["--gpu-metrics-frequency", String(gpuMetricsHz)] : []),
  ];
}
