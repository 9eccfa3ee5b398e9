import { type JSX, render } from "preact";
import { useMemo, useState } from "preact/hooks";
import { getErrorMessage } from "../src/errors.ts";
import { InlineCodeText } from "../src/report/page/components.tsx";
import { formatInteger } from "../src/util/format.ts";
import { VERSION } from "../src/version.ts";
import { parseContext } from "./parse-context.ts";
import { PinSection, RulesSection, SpansSection } from "./results.tsx";
import { SCENARIOS } from "./scenarios.ts";
import { type Simulation, simulateCompaction } from "./simulate.ts";

/** The simulation runs on the main thread at each edit, so a longer input would freeze the page. */
const MAX_INPUT_LENGTH = 1_000_000;

/** Returns the simulation, or the message that explains why the input cannot be simulated. */
function runSimulation(context: string, summary: string, exportsContent: boolean): Simulation | string {
  if (context.length + summary.length > MAX_INPUT_LENGTH) {
    return `The input exceeds ${formatInteger(MAX_INPUT_LENGTH)} characters. Use cg conformance for longer texts.`;
  }
  try {
    return simulateCompaction(parseContext(context), summary, exportsContent);
  } catch (error) {
    return `The context cannot be read: ${getErrorMessage(error)}`;
  }
}

interface TextFieldProps {
  name: string;
  title: string;
  hint: string;
  value: string;
  onInput: (value: string) => void;
}

function TextField({ name, title, hint, value, onInput }: TextFieldProps): JSX.Element {
  return (
    <section>
      <h2>
        <label for={name}>{title}</label>
      </h2>
      <p class="hint" id={`${name}-hint`}>
        <InlineCodeText text={hint} />
      </p>
      <textarea
        id={name}
        aria-describedby={`${name}-hint`}
        spellcheck={false}
        value={value}
        onInput={(event) => onInput(event.currentTarget.value)}
      />
    </section>
  );
}

function Playground(): JSX.Element {
  const [input, setInput] = useState<{ context: string; summary: string }>(SCENARIOS[0]);
  const [exportsContent, setExportsContent] = useState(false);
  const result = useMemo(() => runSimulation(input.context, input.summary, exportsContent), [input, exportsContent]);
  const contentControl = (
    <label class="hint">
      <input type="checkbox" checked={exportsContent} onChange={() => setExportsContent(!exportsContent)} /> Opt in to
      exporting text
    </label>
  );
  return (
    <>
      <header>
        <h1>ConstraintGuard playground</h1>
        <span class="privacy">This page runs the library in your browser and sends nothing.</span>
      </header>
      <main>
        <p class="prose">
          When an agent's context is full, a summary replaces it. Paste a context and its summary to see which rules are
          lost, and the pin that restores them.
        </p>
        <nav aria-label="Examples">
          {[...SCENARIOS, { title: "Clear", context: "", summary: "" }].map((scenario) => (
            <button
              key={scenario.title}
              type="button"
              aria-pressed={input === scenario}
              onClick={() => setInput(scenario)}
            >
              {scenario.title}
            </button>
          ))}
        </nav>
        <div class="inputs">
          <TextField
            name="context"
            title="Context"
            hint="Instructions first, then messages that start with `User:`, `Assistant:` or `Tool:`. JSON chat messages work too."
            value={input.context}
            onInput={(context) => setInput({ ...input, context })}
          />
          <TextField
            name="summary"
            title="Summary"
            hint="The text that replaces the whole context, including the instructions."
            value={input.summary}
            onInput={(summary) => setInput({ ...input, summary })}
          />
        </div>
        {typeof result === "string" ? (
          <section role="alert" class="bad">
            {result}
          </section>
        ) : (
          <>
            <RulesSection {...result} />
            <PinSection {...result} />
            <SpansSection spans={result.spans} control={contentControl} />
          </>
        )}
      </main>
      <footer>ConstraintGuard {VERSION}</footer>
    </>
  );
}

const container = document.getElementById("playground");
if (container) render(<Playground />, container);
