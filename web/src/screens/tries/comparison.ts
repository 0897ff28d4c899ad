import { signal } from "@preact/signals";
import { call, on } from "../../gateway/connection";
import type { Comparison, TriedWay } from "../../gateway/protocol";
import { paced, poll, problemOf, reconcile, together } from "../../state/reconcile";

const REST_MS = 250;
const CLOCK_MS = 1000;

export const isAtWork = ({ state }: TriedWay) => state === "running" || state === "needsYou";

/** One comparison, kept up to date. Each way's changes keep themselves so. */
export class LiveComparison {
  readonly now = signal<Comparison | undefined>(undefined);
  readonly problem = signal<string | undefined>(undefined);

  constructor(private readonly id: string) {}

  follow(): () => void {
    const refresh = paced(() => this.load(), REST_MS);
    const ways = () => this.now.peek()?.ways ?? [];
    const ifOurs = ({ sessionKey }: { sessionKey: string }) =>
      ways().some((way) => way.sessionKey === sessionKey) && refresh();
    return together(
      reconcile(refresh),
      on("chat", ifOurs),
      on("sessions.changed", ifOurs),
      on("tries.changed", refresh),
      on("node.changed", refresh),
      poll(async () => ways().some(isAtWork) && refresh(), CLOCK_MS),
    );
  }

  private async load() {
    try {
      this.now.value = await call("tries.compare", { id: this.id, changes: false });
      this.problem.value = undefined;
    } catch (error) {
      this.problem.value = problemOf(error);
    }
  }
}
