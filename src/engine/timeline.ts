import type { Finding } from "../findings.ts";

export type FindingHeader = Pick<Finding, "seq" | "turn" | "startTime" | "time" | "agent">;

export interface TimelineState {
  seq: number;
  turn: number;
  /** The open turn. `joinable` is true until its first prompt or call; a prompt then starts a new turn. */
  open?: { seq: number; startTime: number; lastTime: number; joinable: boolean };
  /** True once the user has been told that rules were restored. Later restorations in the session are silent. */
  hasAnnouncedRestoration?: true;
}

/** Assigns sequence numbers to turns and findings, and buffers the findings and notices of the current event. */
export class Timeline {
  findings: Finding[] = [];
  notices: string[] = [];
  readonly state: TimelineState;

  constructor(state: TimelineState = { seq: 0, turn: 0 }) {
    this.state = state;
  }

  /** Extends the open turn to `time` and returns it. If no turn is open, one is opened at `startTime`. */
  recordActivity(time: number, startTime: number = time): NonNullable<TimelineState["open"]> {
    const { state } = this;
    if (!state.open) {
      state.turn++;
      state.open = { seq: ++state.seq, startTime, lastTime: time, joinable: true };
    }
    state.open.lastTime = Math.max(state.open.lastTime, time);
    return state.open;
  }

  createFindingHeader(time: number, agent: string | undefined, startTime: number = time): FindingHeader {
    this.recordActivity(time, startTime);
    return { seq: ++this.state.seq, turn: this.state.turn, startTime: Math.min(startTime, time), time, agent };
  }
}
