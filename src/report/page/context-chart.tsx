import { Chart, Filler, LinearScale, LineController, LineElement, PointElement, Tooltip } from "chart.js";
import annotation from "chartjs-plugin-annotation";
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { AuditedCompaction, SessionTimeline } from "../../audit/audit-data.ts";
import { hasLostVerdict } from "../../audit/totals.ts";
import { formatCount, formatInteger } from "../../util/format.ts";
import { formatDuration } from "./waterfall.tsx";

Chart.register(LineController, LineElement, PointElement, LinearScale, Filler, Tooltip, annotation);

interface ContextChartProps {
  timeline: SessionTimeline;
  compactions: AuditedCompaction[];
}

const MAX_LABELED_COMPACTION_COUNT = 12;

function createChart(canvas: HTMLCanvasElement, { timeline, compactions }: ContextChartProps): Chart {
  const getThemeColor = (name: string): string => getComputedStyle(canvas).getPropertyValue(`--${name}`);
  Chart.defaults.color = getThemeColor("muted");
  Chart.defaults.font.family = getComputedStyle(canvas).fontFamily;
  const annotations = timeline.compactions.map(([index, call]) => {
    const lostRuleCount =
      compactions.find((compaction) => compaction.index === index)?.verdicts.filter(hasLostVerdict).length ?? 0;
    const lineColor = getThemeColor(lostRuleCount > 0 ? "red" : "muted");
    return {
      type: "line" as const,
      scaleID: "x",
      value: call + 0.5,
      borderColor: lineColor,
      borderDash: [4, 4],
      borderWidth: 1.5,
      label: {
        display: timeline.compactions.length <= MAX_LABELED_COMPACTION_COUNT,
        content: lostRuleCount > 0 ? `#${index}: ${lostRuleCount} lost` : `#${index}`,
        position: "start" as const,
        backgroundColor: lineColor,
        color: getThemeColor("card"),
        padding: 4,
      },
    };
  });
  const grid = { color: getThemeColor("line") };
  return new Chart(canvas, {
    type: "line",
    data: {
      datasets: [
        {
          data: timeline.context.map(([x, , y]) => ({ x, y })),
          borderColor: getThemeColor("blue"),
          backgroundColor: getThemeColor("blue-wash"),
          borderWidth: 2,
          pointRadius: timeline.context.length < 40 ? 2 : 0,
          fill: true,
        },
      ],
    },
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "nearest", axis: "x", intersect: false },
      scales: {
        x: {
          type: "linear",
          bounds: "data",
          min: 0,
          grid: { display: false },
          title: { display: true, text: "Model call" },
          ticks: { precision: 0, includeBounds: false },
          // The tick of the last call can be so close to the previous one that their labels overlap.
          afterBuildTicks: ({ ticks }) => void (ticks.length > 3 && ticks.pop()),
        },
        y: {
          beginAtZero: true,
          grace: "12%",
          grid,
          border: { display: false },
          ticks: { maxTicksLimit: 6, format: { notation: "compact" } },
        },
      },
      plugins: {
        annotation: { annotations },
        tooltip: {
          displayColors: false,
          callbacks: {
            title: ([item]) =>
              `Call ${item?.parsed.x}, after ${formatDuration(timeline.context[item?.dataIndex ?? 0]?.[1] ?? 0)}`,
            label: ({ parsed }) => `${formatInteger(parsed.y ?? 0)} tokens`,
          },
        },
      },
    },
  });
}

export function ContextChart(props: ContextChartProps): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  useEffect(() => {
    let chart: Chart | undefined;
    // CSS changes do not repaint a canvas, so the chart is recreated when `prefers-color-scheme` changes.
    const darkSchemeQuery = matchMedia("(prefers-color-scheme: dark)");
    const redrawChart = (): void => {
      chart?.destroy();
      if (canvas.current) chart = createChart(canvas.current, props);
    };
    redrawChart();
    darkSchemeQuery.addEventListener("change", redrawChart);
    return () => {
      darkSchemeQuery.removeEventListener("change", redrawChart);
      chart?.destroy();
    };
  }, [props.timeline]);
  const maxTokens = Math.max(...props.timeline.context.map(([, , tokens]) => tokens));
  const description = `Context size by model call. It peaks at ${formatInteger(maxTokens)} tokens, with ${formatCount(props.compactions.length, "compaction")}.`;
  return (
    <div class="chart" role="img" aria-label={description}>
      <canvas ref={canvas} />
    </div>
  );
}
