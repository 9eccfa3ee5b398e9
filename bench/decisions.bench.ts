// Times a scope decision in a warm process: analyzing a tool call and evaluating it against a contract on disk.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "unbash";
import { findChangedFiles, snapshotFiles } from "../src/project/changes.ts";
import {
  commitAllFiles,
  contract,
  createScopeEvaluator,
  createShopProject,
  writeFileTree,
} from "../test/support/scope-project.ts";
import { computeMedian, sharedDataDirectory, timeInterleaved } from "./measure.ts";

const shop = createShopProject({ git: true });
const rows = [];

/** Adds a row with the microseconds per call of `run` and of `baseline`. */
function measureCall(label, run, baselineLabel, baseline, { repeats = 200, target = undefined } = {}) {
  const repeatAction = (action) => () => {
    for (let index = 0; index < repeats; index++) action();
  };
  const times = timeInterleaved({ runSubject: repeatAction(run), runBaseline: repeatAction(baseline) }, 15);
  const [ours, base] = [times.runSubject, times.runBaseline].map((time) =>
    Number(((time * 1000) / repeats).toFixed(1)),
  );
  rows.push({ call: label, µs: ours, target: target ?? "", baseline: baselineLabel, "baseline µs": base });
}

const contractFile = join(shop.root, ".constraintguard/contract.json");
const readContract = () => JSON.parse(readFileSync(contractFile, "utf8"));
const measureEdit = (evaluator, label, name) =>
  measureCall(
    label,
    () => evaluator.getDecision("Edit", { file_path: join(shop.root, name) }),
    "read the contract",
    readContract,
    {
      target: 100,
    },
  );
const measureCommand = (label, text, options) =>
  measureCall(
    label,
    () => shop.getDecision("Bash", { command: text }),
    "parse it",
    () => parse(text),
    options,
  );

measureCall(
  "a tool that touches no file",
  () => shop.getDecision("WebSearch", { query: "a" }),
  "read the contract",
  readContract,
);
measureEdit(shop, "edit in scope", "app/pay/tax.ts");
measureEdit(shop, "edit through a link to a protected directory", "app/pay/schema/001.sql");
const typical = { target: 500 };
measureCommand("read-only pipeline", "git status --short && rg -n 'total' app --glob '*.ts' | head -20", typical);
measureCommand("in-place edit and tests", "cd app/pay && sed -i 's/a/b/' tax.ts && npm test 2>&1 | tail -5", typical);
measureCommand(
  "heredoc of 200 lines",
  `cat > app/pay/a.ts <<'EOF'\n${"export const a = 1;\n".repeat(200)}EOF`,
  typical,
);
measureCommand(
  "inline Python",
  "python3 - <<'EOF'\np = 'app/pay/tax.ts'\ns = open(p).read()\nopen(p, 'w').write(s)\nEOF",
  typical,
);
measureCommand("git reset --hard, which asks git", "git reset --hard", { repeats: 2 });

const names = Array.from({ length: 10_000 }, (_, index) => `app/big/${index % 100}/file${index}.ts`);
writeFileTree(shop.root, Object.fromEntries(names.map((name) => [name, ""])));
commitAllFiles(shop.root);
measureCommand("rm -r of 10,000 files", "rm -r app/big", { repeats: 1 });
measureCall(
  "snapshot before an opaque call, 10,000 files",
  () => snapshotFiles(shop.project),
  "read the contract",
  readContract,
  {
    repeats: 10,
  },
);
const snapshot = snapshotFiles(shop.project);
measureCall(
  "snapshot comparison after it",
  () => findChangedFiles(shop.project, snapshot),
  "read the contract",
  readContract,
  { repeats: 1 },
);
writeFileTree(shop.root, { ".constraintguard/contract.json": JSON.stringify({ ...contract, allowedPaths: names }) });
const largeContractEvaluator = createScopeEvaluator(shop.root);
writeFileTree(shop.root, { ".constraintguard/contract.json": JSON.stringify(contract) });
measureEdit(largeContractEvaluator, "edit under a contract of 10,000 files", names[9999]);
console.table(rows);

if (sharedDataDirectory) {
  const lines = readFileSync(join(sharedDataDirectory, "public/transcripts/shell-commands.jsonl"), "utf8")
    .trim()
    .split("\n");
  const times = lines.map((line) => {
    const input = { command: JSON.parse(line).command };
    return timeInterleaved({ evaluateCommand: () => shop.getDecision("Bash", input) }, 15).evaluateCommand * 1000;
  });
  const slow = times.toSorted((a, b) => a - b)[Math.floor(times.length * 0.99)];
  console.log(
    `${lines.length} real commands: median ${computeMedian(times).toFixed(0)} µs, 99th percentile ${slow.toFixed(0)} µs`,
  );
}
shop.removeProject();
