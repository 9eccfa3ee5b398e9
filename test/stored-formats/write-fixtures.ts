// `node test/stored-formats/write-fixtures.ts DIST_DIRECTORY VERSION` writes the stored files of the build in
// DIST_DIRECTORY to fixtures/VERSION. Run it once for each release, on the released build.
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join, resolve } from "node:path";
import { BASE_DIRECTORY_PREFIX, Scenario } from "./scenario.ts";

const [distDirectory, version] = process.argv.slice(2);
const baseDirectory = `${BASE_DIRECTORY_PREFIX}000000`;
const outputDirectory = join(import.meta.dirname, "fixtures", version);

let statusCode = 200;
const server = createServer((request, response) =>
  request.resume().on("end", () => response.writeHead(statusCode).end("{}")),
);
await once(server.listen(0, "127.0.0.1"), "listening");
const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

mkdirSync(baseDirectory);
const scenario = new Scenario(resolve(distDirectory), baseDirectory);
await scenario.writeState({
  url,
  rejectRequests: () => {
    statusCode = 503;
  },
});
const guard = await scenario.createGuard();
guard.restore("saved", JSON.parse(readFileSync(join(baseDirectory, "conversation.json"), "utf8")));
const expected = { baseDirectory, url, state: await scenario.readState(), report: guard.report("saved") };

// V8 code caches are not a stored format.
for (const name of ["compiled", "resident"]) {
  rmSync(join(baseDirectory, "home/state", name), { recursive: true, force: true });
}
cpSync(baseDirectory, outputDirectory, { recursive: true });
writeFileSync(join(outputDirectory, "expected.json"), `${JSON.stringify(expected, null, 2)}\n`);
rmSync(baseDirectory, { recursive: true });
server.close().closeAllConnections();
