import type { ComponentProps } from "preact";
import type { Refusal } from "../../gateway/socket";
import { foldersOn } from "../../state/catalog";
import { chats } from "../../state/shell";
import { NameField } from "../../ui/fields";
import { useAnswer } from "../../ui/hooks";

type Props = Omit<ComponentProps<typeof NameField>, "suggestions"> & { hostId: string };

/** It suggests the folders of a host's recent chats and threads, but no chat's own worktree. */
export function FolderField({ hostId, ...field }: Props) {
  const catalogued = useAnswer(() => foldersOn(hostId)).answer ?? []; // The catalog may be off.
  const recent = chats.value?.sessions.filter((chat) => chat.hostId === hostId && !chat.inWorktree);
  const suggestions = [...(recent ?? []).map(({ cwd }) => cwd), ...catalogued];
  return <NameField {...field} suggestions={suggestions} />;
}

/** The gateway's advice is for a terminal, and here the field is at hand. */
export function plainlyIfMissing(error: Refusal): never {
  throw error.reason === "CWD_MISSING"
    ? new Error("There is no such folder on that machine.")
    : error;
}
