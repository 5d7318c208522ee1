import { defineConfig } from "vite";

export default defineConfig({
  build: {
    target: "es2022",
    reportCompressedSize: false,
    chunkSizeWarningLimit: 1000,
    rollupOptions: {
      onwarn(warning, warn) {
        // The libraries' "use client" directives mean nothing without server rendering.
        if (warning.code !== "MODULE_LEVEL_DIRECTIVE") warn(warning);
      },
    },
  },
});
