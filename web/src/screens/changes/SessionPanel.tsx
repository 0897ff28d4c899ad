import { useEffect } from "preact/hooks";
import { call } from "../../gateway/connection";
import { rowKey, type Locator } from "../../gateway/locator";
import type { Row } from "../../gateway/protocol";
import { isRunning } from "../../state/catalog";
import { poll, together } from "../../state/reconcile";
import { filter, go } from "../../state/route";
import { useStore } from "../../ui/hooks";
import { mayReply } from "../transcript/Replies";
import { ALL, changesPath } from "./address";
import { Changeset } from "./changeset";
import { CommentBar, type Send } from "./CommentBar";
import { Comments } from "./comments";
import { Files } from "./Files";
import { Panel } from "./Panel";

const WHILE_RUNNING_MS = 5000;

/** A session in a terminal has no snapshots, so this is all that its folder has not committed. */
export function SessionPanel({ locator, row }: { locator: Locator; row: Row }) {
  const place = `${locator.hostId} ${rowKey(locator)}`;
  const changeset = useStore(() => new Changeset(locator), [place]);
  const comments = useStore(() => new Comments(place), [place]);
  const running = isRunning(row);
  useEffect(() => {
    if (!running) return undefined;
    const following = poll(() => changeset.load(), WHILE_RUNNING_MS);
    return together(following, changeset.refresh);
  }, [changeset, running]);
  const reply: Send = async (message) => {
    await call("sessions.catalog.reply", { ...locator, ...message });
    return "Your comments were sent as a reply.";
  };
  return (
    <Panel title="Uncommitted changes">
      <p class="said">These are all in this session's folder, whoever made them.</p>
      <Files
        {...{ changeset, comments }}
        hasKeys
        path={filter("file")}
        choose={(path) => go(changesPath(ALL, path), { replace: true })}
        none="All in this folder is committed."
      />
      {(!!changeset.changes.value?.files.length || comments.written.value.length > 0) && (
        <CommentBar
          comments={comments}
          send={row.canReply && mayReply(locator, row) ? reply : undefined}
        />
      )}
    </Panel>
  );
}
