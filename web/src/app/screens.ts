// The page's screens, and which of them this device may see.

import { denied } from "../gateway/connection";
import type { IconName } from "../ui/Icon";

interface Screen {
  path: string;
  name: string;
  icon: IconName;
  scope?: string;
  /** What to tell a device that lacks the scope. */
  refusal?: string;
  /** A phone has no room for its tab, and reaches it by a link. */
  wideOnly?: boolean;
}

const without = (right: string) => `This device was invited without the right to ${right}.`;

export const SCREENS: Screen[] = [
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
  {
    path: "usage",
    name: "Usage",
    icon: "chart",
    scope: "write",
    refusal: without("read sessions"),
    wideOnly: true,
  },
];

export const isOpen = ({ scope }: Screen) => !scope || !denied(scope);

/** Where a device starts: the screen that is of most use to it. */
export function startPath(): string {
  if (!denied("write")) return "/sessions";
  if (!denied("approvals")) return "/needs-you";
  return denied("read") ? "/devices" : "/chats";
}
