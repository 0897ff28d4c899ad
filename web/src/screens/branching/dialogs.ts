// The dialogs that make a branch, each fetched when it is first opened.

import { lazy } from "../../ui/lazy";

export const BranchThread = lazy(async () => (await import("./BranchThread")).BranchThread);
export const BranchChat = lazy(async () => (await import("./BranchChat")).BranchChat);
export const EditMessage = lazy(async () => (await import("./BranchChat")).EditMessage);
export const Move = lazy(async () => (await import("./Move")).Move);
