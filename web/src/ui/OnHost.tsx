import { otherAgent } from "../gateway/catalogs";
import type { Chat } from "../gateway/protocol";
import { homeLabel, hostLabel } from "../state/hosts";
import { Icon } from "./Icon";
import { folderName } from "./words";

const UNREACHABLE: Record<string, string> = {
  NODE_OFFLINE: "offline",
  HOST_READ_ONLY: "read-only",
  CONNECTION_MISMATCH: "Codex home removed",
};

/** The machine that will act. */
export function OnHost({ hostId }: { hostId: string }) {
  return <Named label={hostLabel(hostId)} />;
}

export function ChatHost({ chat }: { chat: Chat }) {
  const state = chat.unreachable && UNREACHABLE[chat.unreachable];
  return <Named label={chat.hostLabel || hostLabel(chat.hostId)} state={state} />;
}

/** What tells a session from those of the usual home: its agent, or its Codex home. */
export function InHome({ hostId, sourceHomeId }: { hostId: string; sourceHomeId?: string }) {
  const agent = otherAgent({ sourceHomeId });
  if (agent) return <span class="home agent">{agent}</span>;
  const label = homeLabel(hostId, sourceHomeId);
  return label ? (
    <span class="home" title={`In the Codex home ${label}`}>
      <Icon name="home" /> <bdi>{label}</bdi>
    </span>
  ) : null;
}

export function InFolder({ cwd }: { cwd?: string }) {
  return (
    <span title={cwd}>
      <Icon name="folder" /> {folderName(cwd)}
    </span>
  );
}

export function Named({ label, state }: { label: string; state?: string }) {
  return (
    <span class={state ? "host unreachable" : "host"} title={label}>
      <Icon name="machine" /> On <bdi>{label}</bdi>
      {state && ` (${state})`}
    </span>
  );
}
