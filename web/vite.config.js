import { defineConfig } from "vite";

export default defineConfig({
  logLevel: "warn",
  build: { outDir: "../src/pilothouse/page", emptyOutDir: true, modulePreload: { polyfill: false } },
});
