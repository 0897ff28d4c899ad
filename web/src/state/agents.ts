// A thread's sub-agents, at every depth.

import { signal } from "@preact/signals";
import { call } from "../gateway/connection";
import { AGENT_HOME, type Locator } from "../gateway/locator";
import type { SubAgent } from "../gateway/protocol";
import { coalesced, poll, reconcile, together } from "./reconcile";

const FOLLOW_MS = 2000;
const LISTED_WITHIN_MS = 10_000;

export class Agents {
  readonly all = signal<SubAgent[]>([]);
  #changingUntil = 0;

  /** A chat that has yet to start has no thread, though its source's steps may name sub-agents. */
  constructor(readonly parent: Omit<Locator, "threadId"> & { threadId?: string }) {}

  follow(): () => void {
    const mayChange = () =>
      Date.now() < this.#changingUntil || this.all.peek().some(({ state }) => state === "running");
    // Asking would start the Codex of ordinary chats, so there a step must have named one first.
    const isWanted = () => this.parent.sourceHomeId !== AGENT_HOME || this.#changingUntil > 0;
    return together(
      reconcile(() => isWanted() && this.#refresh()),
      poll(async () => mayChange() && this.#keepUp(), FOLLOW_MS),
    );
  }

  /** A step that names a sub-agent may come a moment before Codex lists it, or shows it at work. */
  expectChange() {
    this.#changingUntil = Date.now() + LISTED_WITHIN_MS;
    this.#refresh();
  }

  #load = async (following = false) => {
    const { threadId } = this.parent;
    if (!threadId) return;
    try {
      this.all.value = (
        await call("sessions.catalog.agents", { ...this.parent, threadId, following })
      ).agents;
    } catch {
      // The view says why its host does not answer. What ran there may have ended since.
      this.all.value = this.all
        .peek()
        .map((agent) => (agent.state === "running" ? { ...agent, state: "unknown" } : agent));
    }
  };

  #refresh = coalesced(this.#load);
  #keepUp = coalesced(() => this.#load(true));
}
