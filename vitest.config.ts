import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    // Many tests wait for a child process or a timer, so the default of one worker less than the cores leaves cores idle.
    maxWorkers: availableParallelism() + 1,
    // `npm test` excludes these tags and `npm run test:integration` selects them, so each test runs in exactly one of the two.
    tags: [
      {
        name: "integration",
        description:
          "Runs another application, such as an agent CLI, a browser or an example, or reads the public data.",
      },
      {
        name: "stress",
        description: "Takes seconds of CPU time, to check memory, concurrency or training at full scale.",
        timeout: 300_000,
      },
    ],
    projects: [
      {
        test: {
          name: "source",
          include: ["test/**/*.test.ts"],
          exclude: ["test/package/**"],
          isolate: false,
          setupFiles: ["test/support/reset-state.ts"],
          // Tests provoke these warnings on purpose, and assert on them through `process.emitWarning`.
          execArgv: ["--disable-warning=ConstraintGuardWarning"],
          unstubEnvs: true,
          unstubGlobals: true,
          testTimeout: 60_000,
          hookTimeout: 120_000,
        },
      },
      // The package tests rebuild `dist` and install from the npm registry, so they are a separate, sequential project.
      {
        test: {
          name: "package",
          include: ["test/package/*.test.ts"],
          fileParallelism: false,
          testTimeout: 900_000,
          hookTimeout: 900_000,
        },
      },
    ],
  },
});
