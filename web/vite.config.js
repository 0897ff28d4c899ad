import { defineConfig } from "vite";

export default defineConfig({
  logLevel: "warn",
  build: { outDir: "../src/pilothouse/page", emptyOutDir: true, modulePreload: { polyfill: false } },
  test: { environment: "happy-dom", isolate: false, maxWorkers: 1, setupFiles: "tests/setup.ts" },
});
