// How the page spells what the gateway tells it.

import { otherAgent } from "../gateway/catalogs";
import type { Row, Session } from "../gateway/protocol";

export const DAY_MS = 86_400_000;
const UNITS: [string, number][] = [
  ["y", 365 * 86400],
  ["mo", 30 * 86400],
  ["d", 86400],
  ["h", 3600],
  ["m", 60],
];

const STATUSES: Record<string, string> = {
  idle: "Idle",
  active: "Running",
  notLoaded: "Activity unknown",
  systemError: "Error",
};

const activities = (holder: string) => ({
  running: ["Running elsewhere", `${holder} is in the middle of a turn.`],
  open: ["Open elsewhere", `${holder} has it open, and is between turns.`],
  unfinished: ["Unfinished", "Its last turn never ended, and nothing is seen to have it open."],
});

const SOURCES: Record<string, string> = {
  cli: "CLI",
  "claude-cli": "CLI",
  "claude-desktop": "Desktop",
  vscode: "VS Code",
  atlas: "Atlas",
  chatgpt: "ChatGPT",
  subAgent: "Sub-agent",
};

const BLOCKS: Record<string, string> = {
  THREAD_ACTIVE: "it is running a turn",
  OPEN_ELSEWHERE: "another Codex has it open",
  THREAD_ERROR: "it is in an error state in Codex",
  BRANCH_PENDING: "its branch has not started. Send that chat a message, or delete it",
  BINDING_ACTIVE: "one of your chats runs on it, and would stop working",
  SESSION_READ_ONLY: "its files belong to another agent, and are only read",
  HOST_READ_ONLY: "its machine does not allow control",
  NOT_FOUND: "it is a script's or a sub-agent's session, which is not listed",
  SUPERVISION_DISABLED: "chats in your own Codex are off. Run `pilothouse setup`",
};

export const STATES: Record<Session["state"], string> = {
  needsYou: "Needs you",
  running: "Running",
  failed: "Failed",
  stopped: "Stopped",
  finished: "Finished",
  unknown: "Activity unknown",
};

export function shortAge(epochMs: number): string {
  const seconds = (Date.now() - epochMs) / 1000;
  const unit = UNITS.find(([, length]) => seconds >= length);
  return unit ? `${Math.floor(seconds / unit[1])}${unit[0]}` : "now";
}

export const age = (epochMs: number) => shortAge(epochMs).replace(/^\d.*/, "$& ago");

export const moment = (epochMs: number) =>
  new Date(epochMs).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const folderName = (path = "") => path.split(/[\\/]/).findLast(Boolean) ?? path;

export const shortPath = (path = "") => path.replace(/^.{12,}?((?:[\\/][^\\/]+){2})$/, "…$1");

export const titleOf = (row: Row) =>
  row.name ?? `${folderName(row.cwd) || "Untitled"}, ${moment((row.createdAt ?? 0) * 1000)}`;

export const nameOf = ({ name, project, activeAt }: Session) =>
  name ?? `${project.label || "Untitled"}, ${moment(activeAt)}`;

export const holderOf = (row: Row) => otherAgent(row) ?? "Another Codex";

/** A row's state in a word or two, and what that rests on. */
export function statusOf(row: Row, asksHere: boolean): string[] {
  if (asksHere)
    return ["Waiting for you", "Its terminal asks for an approval, which you can give here."];
  if (row.activeFlags?.length && row.status === "notLoaded") {
    return ["Waiting in its terminal", "Answer it there. With Away on, the next one comes here."];
  }
  if (row.activeFlags?.length) return ["Waiting for you"];
  if (row.activity) return activities(holderOf(row))[row.activity];
  const name = STATUSES[row.status] ?? row.status;
  return row.status === "notLoaded" ? [name, `${holderOf(row)} may be running it.`] : [name];
}

export const sourceOf = (row: Row) => SOURCES[row.source ?? ""] ?? row.source;

export const whyNot = (reason = "") => BLOCKS[reason] ?? reason.toLowerCase().replaceAll("_", " ");

export const count = (n: number) => Intl.NumberFormat("en", { notation: "compact" }).format(n);

export const counted = (n: number, thing: string) =>
  `${n.toLocaleString("en")} ${thing}${n === 1 ? "" : "s"}`;
