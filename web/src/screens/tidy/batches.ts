// The batches that the gateway knows of, and the one that this page has open.

import { signal } from "@preact/signals";
import { call, denied, on } from "../../gateway/connection";
import type { Locator } from "../../gateway/locator";
import type { Batch, Place, PreviewBatch } from "../../gateway/protocol";
import type { Refusal } from "../../gateway/socket";
import { coalesced, reconcile, together } from "../../state/reconcile";
import { go } from "../../state/route";

/** A batch to preview, or the id of one that has started. */
export type Opened = { asked: PreviewBatch; decided: (started: boolean) => void } | { id: string };

export const opened = signal<Opened | undefined>(undefined);

/** Newest first. */
export const recent = signal<Batch[] | undefined>(undefined);

export function followBatches(): () => void {
  const refresh = coalesced(async () => {
    if (denied("write")) return;
    const answer = await call("tidy.list").catch(() => undefined);
    if (answer) recent.value = answer.batches;
  });
  const take = (batch: Batch) => {
    const others = recent.peek()?.filter(({ id }) => id !== batch.id) ?? [];
    recent.value = [batch, ...others].sort((a, b) => b.atMs - a.atMs);
    if (batch.state !== "running") refresh(); // It may have undone others.
  };
  return together(reconcile(refresh), on("tidy.changed", take));
}

/** Show what would happen, and say whether the operator went on. */
export function preview(asked: PreviewBatch): Promise<boolean> {
  return new Promise((decided) => (opened.value = { asked, decided }));
}

/** Anything that has a place will do as one, such as a session of the overview. */
export const archiveMany = (chosen: Place[]) => preview({ places: chosen.map(bare) });

export const restoreMany = (chosen: Place[]) =>
  preview({ action: "restore", places: chosen.map(bare) });

const bare = ({ hostId, threadId, sourceHomeId, sessionKey }: Place): Place =>
  threadId ? { hostId, threadId, sourceHomeId } : { sessionKey };

/** Give a batch, with its steps, once it no longer runs. That outlasts a lost connection. */
export function ending(id: string): Promise<Batch> {
  return new Promise((resolve, reject) => {
    const look = () =>
      call("tidy.get", { id }).then(
        (batch) => batch.state !== "running" && (stop(), resolve(batch)),
        (error: Refusal) => error.reason !== "OFFLINE" && (stop(), reject(error)),
      );
    const stop = together(
      reconcile(look),
      on("tidy.changed", (batch) => batch.id === id && batch.state !== "running" && look()),
    );
  });
}

let left: { threadId: string; from: string; to: string } | undefined;

/** Go from a session that was just archived to a list. An undo from there opens it again. */
export function leaveArchived({ threadId }: Locator, listPath: string) {
  const from = location.href;
  go(listPath, { replace: true });
  left = { threadId, from, to: location.href };
}

/** Whatever could not be taken back is shown with its reason. */
export async function undo(batch: Batch) {
  const { id } = await call("tidy.undo", { id: batch.id, confirmNoOtherRunner: true });
  if (opened.peek()) opened.value = { id };
  const ended = await ending(id);
  if (ended.done.sessions < sizeOf(ended)) opened.value ??= { id };
  else if (left?.to === location.href && left.threadId === ended.steps?.[0]?.session.threadId)
    go(left.from);
}

export const sizeOf = ({ waiting, unsure, done, skipped, undone }: Batch) =>
  waiting.sessions + unsure.sessions + done.sessions + skipped.sessions + undone.sessions;
