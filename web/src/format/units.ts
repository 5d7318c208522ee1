type Quantity = number | bigint;

interface Scale {
  name: string;
  size: number;
}

const TIME: Scale[] = [
  { name: "ns", size: 1 },
  { name: "µs", size: 1e3 },
  { name: "ms", size: 1e6 },
  { name: "s", size: 1e9 },
];

const BYTES: Scale[] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"].map((name, power) => ({
  name,
  size: 1024 ** power,
}));

// One locale for all, so that a figure reads the same here and in the terminal.
const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });

/** Three significant digits in the first scale that keeps the figure under 1,000. */
function scaled(value: number, scales: Scale[]): string {
  const { name, size } =
    scales.find((scale) => Math.abs(value) / scale.size < 999.5) ?? scales.at(-1)!;
  const figure = value / size;
  const whole = size === 1 || Math.abs(figure) >= 999.5;
  return `${whole ? Math.round(figure) : figure.toPrecision(3)} ${name}`;
}

export function formatDuration(ns: Quantity): string {
  if (ns < 999.5e9) return scaled(Number(ns), TIME);
  const seconds = Math.round(Number(ns) / 1e9);
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  const minutes = Math.round(seconds / 60);
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** Both ends of a window, with enough digits to tell them apart however late it starts. */
export function formatInterval(startNs: bigint, endNs: bigint): [string, string] {
  const lengthNs = Number(endNs - startNs);
  if (lengthNs <= 0 || lengthNs * 10 >= endNs) {
    return [formatDuration(startNs), formatDuration(endNs)];
  }
  const { name, size } = TIME.findLast((scale) => scale.size <= endNs) ?? TIME[0]!;
  const wanted = Math.ceil(Math.log10(size / lengthNs)) + 1;
  const decimals = Math.max(0, Math.min(wanted, Math.log10(size)));
  const format = (ns: bigint) => `${(Number(ns) / size).toFixed(decimals)} ${name}`;
  return [format(startNs), format(endNs)];
}

export function formatBytes(bytes: Quantity): string {
  return scaled(Number(bytes), BYTES);
}

export function formatCount(count: Quantity): string {
  return grouped.format(count);
}

/** "1 kernel", "2,480 kernels". */
export function countOf(count: Quantity, one: string, many = `${one}s`): string {
  return `${formatCount(count)} ${Number(count) === 1 ? one : many}`;
}

/** Never rounds something to nothing, nor a part to the whole. */
export function formatPercent(percent: number): string {
  if (percent === 0 || percent === 100) return `${percent}%`;
  if (percent > 0 && percent < 0.05) return "<0.1%";
  if (percent >= 99.95 && percent < 100) return ">99.9%";
  return `${percent.toFixed(1)}%`;
}
