import { defineConfig } from "vite";

export default defineConfig({
  logLevel: "warn",
  build: {
    outDir: "../src/pilothouse/page",
    emptyOutDir: true,
    modulePreload: { polyfill: false },
    // Vite's default moves on with its releases. This rewrites only syntax: it is the `target` in
    // tsconfig.json that refuses newer functions.
    target: ["ios16.4", "safari16.4", "chrome111", "firefox121"],
  },
  test: { environment: "happy-dom", isolate: false, maxWorkers: 1, setupFiles: "tests/setup.ts" },
});
