// What every view shows around itself: the chats, the machines, and what needs the operator.

import { signal } from "@preact/signals";
import { call, may, on } from "../gateway/connection";
import type { Locator } from "../gateway/locator";
import type { Approval, Chats, Node, Question } from "../gateway/protocol";
import { coalesced, reconcile, together } from "./reconcile";

const RECENT_CHATS = 100;
const STEADY_MS = 800;

export const chats = signal<Chats | undefined>(undefined);
export const requests = signal<(Approval | Question)[] | undefined>(undefined);
export const watches = signal<Locator[]>([]);
export const machines = signal<Node[] | undefined>(undefined);
export const health = signal({ demo: false, supervision: false });

/** A card has just slid into another's place, where a second tap would approve it unread. */
export const requestsMoved = signal(false);

/** The thread whose terminal asks, if it is not a chat that does. */
export function terminalOf(asking: Approval | Question): Locator | undefined {
  if (asking.type !== "approval") return undefined;
  const { hostId, threadId, sourceHomeId } = asking.request;
  return hostId && threadId ? { hostId, threadId, sourceHomeId } : undefined;
}

let steadying: number | undefined;

// A failure here is the lost link, which has its banner, or a refusal that the view itself shows.
const quietly = (work: () => Promise<unknown>) => coalesced(() => work().then(ignore, ignore));
const ignore = () => {};

const refreshChats = quietly(async () => {
  chats.value = await call("sessions.list", { limit: RECENT_CHATS });
});

const refreshRequests = quietly(async () => {
  const [approvals, { questions }] = await Promise.all([
    call("plugin.approval.list"),
    call("question.list"),
  ]);
  const before = requests.peek() ?? [];
  const now = [...approvals, ...questions].toSorted((a, b) => a.createdAtMs - b.createdAtMs);
  if (now.some(({ id }, at) => before[at] && before[at].id !== id)) {
    requestsMoved.value = true;
    clearTimeout(steadying);
    steadying = setTimeout(() => (requestsMoved.value = false), STEADY_MS);
  }
  requests.value = now;
});

const refreshWatches = quietly(async () => {
  if (may("write")) watches.value = (await call("sessions.catalog.watches")).watches;
});

const refreshMachines = quietly(async () => {
  machines.value = (await call("node.list")).nodes.filter((node) => node.paired);
});

const refreshRest = quietly(async () => {
  health.value = await call("health");
  if (may("write")) await call("sessions.catalog.subscribe");
});

export function followShell(): () => void {
  return together(
    ...[refreshChats, refreshRequests, refreshWatches, refreshMachines, refreshRest].map(reconcile),
    on("sessions.changed", refreshChats),
    on("node.changed", refreshChats),
    on("node.changed", refreshMachines),
    on("node.changed", refreshRequests),
    on("sessions.catalog.watches.changed", refreshWatches),
    on("plugin.approval.requested", refreshRequests),
    on("plugin.approval.resolved", refreshRequests),
    on("question.requested", refreshRequests),
    on("question.resolved", refreshRequests),
    () => (chats.value = requests.value = machines.value = undefined),
  );
}
