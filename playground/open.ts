import { resolve } from "node:path";
import { openFile } from "../src/cli/open-file.ts";

const file = resolve(import.meta.dirname, "../dist/playground.html");
console.log(file);
if (process.stdout.isTTY) await openFile(file);
