// How sizes and batches are spelt.

import type { Amounts, Batch, Stored } from "../../gateway/protocol";
import { counted, moment } from "../../ui/words";
import { sizeOf } from "./batches";

const UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];

export const VERBS = {
  archive: { now: "Archive", running: "Archiving", done: "Archived" },
  restore: { now: "Restore", running: "Restoring", done: "Restored" },
};

export const NO_OTHER_CLIENT =
  "Make sure that no other Codex client is running them. Pilothouse cannot see an older Codex, " +
  "and one could start between its checks and the archive.";

export function size(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), UNITS.length - 1);
  const scaled = bytes / 1024 ** power;
  return `${scaled.toFixed(power && scaled < 10 ? 1 : 0)} ${UNITS[power]}`;
}

export const sessions = (n: number) => counted(n, "session");

export const amounts = (each: Amounts) => `${sessions(each.sessions)}, ${size(each.bytes)}`;

export const nameOf = ({ name, project, activeAt, threadId, sessionKey }: Stored) =>
  name ??
  (project && activeAt
    ? `${project.label}, ${moment(activeAt)}`
    : `Session ${(threadId ?? sessionKey ?? "").slice(-8)}`);

/** What a batch that has started is doing, or did. */
export function headline(batch: Batch): string {
  const { action, state, name, done, undone, skipped } = batch;
  const [changed, tried] = [done.sessions + undone.sessions, sizeOf(batch) - skipped.sessions];
  if (state === "running") return `${VERBS[action].running} ${changed} of ${sessions(tried)}…`;
  if (changed < tried) return `${VERBS[action].done} ${changed} of ${sessions(tried)}`;
  return `${VERBS[action].done} ${changed === 1 && name ? `“${name}”` : sessions(changed)}`;
}
