// The ways into changes. All else of them is fetched when one is taken.

import { useEffect, useState } from "preact/hooks";
import { call, status } from "../../gateway/connection";
import { go } from "../../state/route";
import { useCommands } from "../../ui/Command";
import { Icon } from "../../ui/Icon";
import { lazy } from "../../ui/lazy";
import { counted } from "../../ui/words";
import { ALL, changesPath, openChanges } from "./address";
import "./links.css";

export const ChatPanel = lazy(async () => (await import("./ChatPanel")).ChatPanel);
export const SessionPanel = lazy(async () => (await import("./SessionPanel")).SessionPanel);

export function ChangesLink({ name, short = name }: { name: string; short?: string }) {
  const isOpen = !!openChanges();
  const to = changesPath(isOpen ? undefined : ALL);
  const command = `${isOpen ? "Close" : "Show"} the ${name.toLowerCase()}`;
  useCommands([{ name: command, icon: "diff", key: "d", run: () => go(to) }]);
  return (
    <a class="changes-link" href={to} aria-label={name} title={name} aria-current={isOpen}>
      <Icon name="diff" />
      <span>{short}</span>
    </a>
  );
}

export function TurnLink({ runId, files }: { runId: string; files: number }) {
  return (
    <a class="turn-link" href={changesPath(runId)}>
      <Icon name="diff" /> {counted(files, "file")} changed
    </a>
  );
}

/** How many files each run changed. It asks once after each run that used a tool, and no more. */
export function useFileCounts(sessionKey: string, lastAtWork?: string): Map<string, number> {
  const [counts, setCounts] = useState(new Map<string, number>());
  const online = status.value === "online";
  useEffect(() => {
    if (!lastAtWork || !online) return;
    call("chat.changes", { sessionKey }).then(
      ({ turns = [] }) => setCounts(new Map(turns.map(({ runId, files }) => [runId, files]))),
      () => {}, // The panel gives the reason to whoever opens it.
    );
  }, [sessionKey, lastAtWork, online]);
  return counts;
}
