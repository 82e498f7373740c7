import { defineConfig } from "vitest/config";

// Apart from vite.config.ts, so that tests neither rewrite the route tree nor start the app's server.
export default defineConfig({ resolve: { tsconfigPaths: true } });
