import { createTheme, type CSSVariablesResolver } from "@mantine/core";

export const theme = createTheme({
  fontFamily: "Inter, system-ui, -apple-system, 'Segoe UI', Roboto, sans-serif",
  fontFamilyMonospace:
    "ui-monospace, SFMono-Regular, Menlo, Consolas, 'DejaVu Sans Mono', monospace",
  headings: { fontWeight: "600" },
  defaultRadius: "md",
  primaryShade: { light: 8, dark: 8 },
  respectReducedMotion: true,
  colors: {
    // prettier-ignore
    dark: [
      "#dfe3ea", "#b9c0cc", "#98a1b0", "#6b7483", "#30363f",
      "#282d36", "#21262e", "#191d24", "#12151a", "#0d0f13",
    ],
  },
});

// Kernels and copies are the blue and orange of the Okabe-Ito palette, which stay apart under
// every common colour blindness. Mantine's own dimmed text is too faint on white.
export const cssVariables: CSSVariablesResolver = () => ({
  variables: { "--color-copy": "#e69f00" },
  light: {
    "--color-kernel": "#0072b2",
    "--color-idle": "#ccd2da",
    "--color-page": "#f6f7f9",
    "--color-border": "#dee2e6",
    "--mantine-color-dimmed": "#5f6875",
    "--mantine-color-yellow-light-color": "#855400",
    "--mantine-color-gray-light-color": "#495057",
  },
  dark: {
    "--color-kernel": "#56b4e9",
    "--color-idle": "#48505d",
    "--color-page": "#12151a",
    "--color-border": "#30363f",
  },
});
