// The page's main places, and which of them this device may see.

import { denied } from "../gateway/session";
import type { IconName } from "../ui/Icon";

interface Place {
  path: string;
  name: string;
  icon: IconName;
  scope?: string;
  /** What to tell a device that lacks the scope. */
  refusal?: string;
}

const without = (right: string) => `This device was invited without the right to ${right}.`;

export const PLACES: Place[] = [
  {
    path: "sessions",
    name: "Sessions",
    icon: "list",
    scope: "write",
    refusal: without("read sessions"),
  },
  { path: "chats", name: "Chats", icon: "chat", scope: "read", refusal: without("list chats") },
  {
    path: "needs-you",
    name: "Needs you",
    icon: "bell",
    scope: "approvals",
    refusal: without("approve"),
  },
  {
    path: "machines",
    name: "Machines",
    icon: "machine",
    scope: "read",
    refusal: without("list machines"),
  },
  { path: "devices", name: "Devices", icon: "phone" },
  {
    path: "audit",
    name: "Audit",
    icon: "clock",
    scope: "admin",
    refusal: without("read the audit log"),
  },
];

export const isOpen = ({ scope }: Place) => !scope || !denied(scope);

/** Where a device starts: the place that is of most use to it. */
export function homePath(): string {
  if (!denied("write")) return "/sessions";
  if (!denied("approvals")) return "/needs-you";
  return denied("read") ? "/devices" : "/chats";
}
