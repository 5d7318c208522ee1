export const FRAME_COLOR = "var(--mantine-color-placeholder)";
export const GPU_COLOR = "var(--color-kernel)";
export const CPU_COLOR = "var(--color-copy)";
export const HITCH_COLOR = "var(--mantine-color-error)";
