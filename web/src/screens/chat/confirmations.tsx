// Putting a chat away, or emptying it. Each question says what becomes of its session in Codex.

import { call } from "../../gateway/connection";
import type { Chat } from "../../gateway/protocol";
import { chatPath, go, listPath, threadPath } from "../../state/route";
import { Confirm } from "../../ui/Confirm";
import { ChatHost } from "../../ui/OnHost";
import { originPath } from "../branching/Moved";
import { sourceOf } from "./source";

interface Props {
  chat: Chat;
  close: () => void;
}

export function ArchiveChat({ chat, close }: Props) {
  const archive = () => call("sessions.patch", { key: chat.key, hidden: true });
  return (
    <Confirm title="Archive this chat?" verb="Archive" work={archive} close={close}>
      <Target chat={chat} />
      <p>
        It leaves the lists in Pilothouse until you restore it.
        {chat.modelLocked && chat.threadId && " Its session in Codex is not archived."}
        {!!(chat.runId || chat.background || chat.queued) && " Its work is not stopped."}
      </p>
    </Confirm>
  );
}

export function DeleteChat({ chat, close }: Props) {
  const { key, modelLocked: inCodex, sourceThreadId, parentKey, movedFrom } = chat;
  const remove = async () => {
    if (!inCodex) await call("sessions.delete", { key });
    else if (!sourceThreadId || movedFrom) await call("sessions.discard", { key });
    else await call("sessions.catalog.discard", { ...sourceOf(chat), sessionKey: key });
    const source = sourceThreadId ? threadPath(sourceOf(chat)) : listPath();
    const origin = movedFrom ? originPath(movedFrom) : source;
    go(parentKey ? chatPath(parentKey) : origin, { replace: true });
  };
  return (
    <Confirm title="Delete this chat?" verb="Delete" work={remove} close={close}>
      <Target chat={chat} />
      <p>
        {inCodex
          ? "It goes for good, with its settings and the messages that Pilothouse keeps of it."
          : "It goes for good, with all that Pilothouse stores of it, even turns taken in a terminal."}{" "}
        Your sessions in Codex stay as they are, and so do the files in its folder.
      </p>
    </Confirm>
  );
}

export function ResetChat({ chat, close }: Props) {
  const reset = () => call("sessions.reset", { key: chat.key });
  return (
    <Confirm title="Reset this chat?" verb="Reset" work={reset} close={close}>
      <Target chat={chat} />
      <p>
        Its messages are cleared here, and the model starts afresh. Codex keeps its record of them
        at least until you delete the chat.
      </p>
    </Confirm>
  );
}

function Target({ chat }: { chat: Chat }) {
  return (
    <div>
      <p dir="auto">
        <strong>{chat.displayName}</strong>
      </p>
      <ChatHost chat={chat} />
    </div>
  );
}
