// The page's screens, and which of them this device may see. A phone has tabs for the first three.

import type { ComponentType } from "preact";
import { denied } from "../gateway/connection";
import { Home } from "../screens/home/Home";
import type { IconName } from "../ui/Icon";
import { lazy } from "../ui/lazy";

export interface Screen {
  path: string;
  name: string;
  icon: IconName;
  View: ComponentType;
  scope?: string;
  /** What a device that lacks the scope has no right to do. */
  right?: string;
}

export const SCREENS: Screen[] = [
  { path: "", name: "Home", icon: "inbox", View: Home, scope: "write", right: "read sessions" },
  {
    path: "needs-you",
    name: "Needs you",
    icon: "bell",
    View: lazy(async () => (await import("../screens/inbox/Inbox")).Inbox),
    scope: "approvals",
    right: "approve",
  },
  {
    path: "chats",
    name: "Chats",
    icon: "chat",
    View: lazy(async () => (await import("../screens/chats/Chats")).Chats),
    scope: "read",
    right: "list chats",
  },
  {
    path: "sessions",
    name: "By machine",
    icon: "list",
    View: lazy(async () => (await import("../screens/sessions/Sessions")).Sessions),
    scope: "write",
    right: "read sessions",
  },
  {
    path: "tries",
    name: "Tries",
    icon: "checks",
    View: lazy(async () => (await import("../screens/tries/Tries")).Tries),
    scope: "write",
    right: "read sessions",
  },
  {
    path: "tidy",
    name: "Tidy",
    icon: "archive",
    View: lazy(async () => (await import("../screens/tidy/Tidy")).Tidy),
    scope: "write",
    right: "archive sessions",
  },
  {
    path: "usage",
    name: "Usage",
    icon: "chart",
    View: lazy(async () => (await import("../screens/usage/Usage")).Usage),
    scope: "write",
    right: "read sessions",
  },
  {
    path: "machines",
    name: "Machines",
    icon: "machine",
    View: lazy(async () => (await import("../screens/machines/Machines")).Machines),
    scope: "read",
    right: "list machines",
  },
  {
    path: "devices",
    name: "Devices",
    icon: "phone",
    View: lazy(async () => (await import("../screens/devices/Devices")).Devices),
  },
  {
    path: "audit",
    name: "Audit",
    icon: "clock",
    View: lazy(async () => (await import("../screens/audit/Audit")).Audit),
    scope: "admin",
    right: "read the audit log",
  },
  {
    path: "worktrees",
    name: "Worktrees",
    icon: "branch",
    View: lazy(async () => (await import("../screens/worktrees/Worktrees")).Worktrees),
    scope: "write",
    right: "read sessions",
  },
];

export const isOpen = ({ scope }: Screen) => !scope || !denied(scope);

export const openScreens = () => SCREENS.filter(isOpen);

/** A device starts on the first screen that it may see. */
export const startPath = () => `/${openScreens()[0]!.path}`;
