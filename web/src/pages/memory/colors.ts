export const ALLOCATED_COLOR = "var(--color-kernel)";
export const RESERVED_COLOR = "var(--mantine-color-placeholder)";
export const FAILURE_COLOR = "var(--mantine-color-error)";
export const PAGING_COLOR = "var(--color-copy)";
