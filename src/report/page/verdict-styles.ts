import type { Verdict } from "../../events.ts";
import type { BadgeColor } from "./components.tsx";

export const VERDICT_STYLES: Record<Verdict, { color: BadgeColor; description: string }> = {
  kept: { color: "green", description: "It is in the new context word for word." },
  reworded: { color: "blue", description: "The new context says the same in other words." },
  weakened: {
    color: "amber",
    description: "The new context has it with less force, or with a detail lost or changed.",
  },
  dropped: { color: "red", description: "Nothing in the new context states it." },
  unknown: { color: "gray", description: "The new context is hidden, so it cannot be evaluated." },
};
