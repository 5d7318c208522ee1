import { expect, test } from "vitest";
import { dateOf, formatAge } from "./dates";

const now = dateOf(1_750_000_000_000_000_000n);

test.each([
  [-5, "just now"],
  [59, "just now"],
  [300, "5 min ago"],
  [30 * 3600, "30 h ago"],
  [3 * 86400, "3 days ago"],
])("%d s ago reads as %s", (seconds, text) => {
  expect(formatAge(new Date(1_750_000_000_000 - seconds * 1000), now)).toBe(text);
});
