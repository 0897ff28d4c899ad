// The files that have changed, kept up to date.

import { batch, signal } from "@preact/signals";
import { call, on } from "../../gateway/connection";
import type { Locator } from "../../gateway/locator";
import type { Changes } from "../../gateway/protocol";
import type { Refusal } from "../../gateway/socket";
import { coalesced, paced, problemOf, reconcile, together } from "../../state/reconcile";

/** While a turn runs, each question costs a snapshot. */
const REST_MS = 2000;

/** All of a chat's changes or those of one run, or what a session's folder has not committed. */
export type Subject = { sessionKey: string; runId?: string } | Locator;

export class Changeset {
  readonly changes = signal<Changes | undefined>(undefined);
  readonly refusal = signal<Refusal | undefined>(undefined);
  /** Counts the answers. A file may have changed again though its counts have not. */
  readonly revision = signal(0);

  constructor(readonly subject: Subject) {}

  follow(): () => void {
    const { subject } = this;
    if (!("sessionKey" in subject)) return reconcile(this.refresh);
    const soon = paced(() => this.load(), REST_MS);
    const soonIf = (key: string, matters: boolean) =>
      key === subject.sessionKey && matters && soon();
    return together(
      reconcile(this.refresh),
      on("chat.item", ({ sessionKey, message }) =>
        soonIf(sessionKey, !!message && message.role !== "user" && !message.streaming),
      ),
      on("chat", ({ sessionKey, state }) =>
        soonIf(sessionKey, state !== "delta" && state !== "status"),
      ),
      on("sessions.changed", ({ sessionKey, deleted }) => soonIf(sessionKey, !deleted)),
    );
  }

  refresh = coalesced(() => this.load());

  diff(path: string, offset: number) {
    return "sessionKey" in this.subject
      ? call("chat.diff", { ...this.subject, path, offset })
      : call("sessions.catalog.diff", { ...this.subject, path, offset });
  }

  async load() {
    try {
      const changes = await ("sessionKey" in this.subject
        ? call("chat.changes", this.subject)
        : call("sessions.catalog.changes", this.subject));
      batch(() => {
        this.changes.value = changes;
        this.refusal.value = undefined;
        this.revision.value++;
      });
    } catch (error) {
      if (problemOf(error)) this.refusal.value = error as Refusal;
    }
  }
}
