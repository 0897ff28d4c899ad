import { useRef, useState } from "preact/hooks";
import type { Chat, Message } from "../../gateway/protocol";
import { Option } from "../../ui/fields";
import { mayRestore, useRestoring } from "./restoring";

/** The offer to put the files back as they were before a message, if any have changed since. */
export function useRollBack(chat: Chat, message: Message) {
  const { turns, paths, isPartial, restore, names } = useRestoring(
    chat.key,
    ({ runId, atMs }) => runId === message.runId || atMs > message.timestamp,
  );
  const [wanted, setWanted] = useState(false);
  const isDone = useRef(false);
  const field = mayRestore(chat) && !!turns?.length && (paths.length > 0 || isPartial) && (
    <>
      <Option
        checked={wanted}
        onChange={setWanted}
        detail="As they were before this message. The branch works in the same folder."
      >
        Restore the files too
      </Option>
      {wanted && names}
    </>
  );
  /** Say whether to go on, which is not so while a refusal is news. */
  const run = async () => {
    if (!wanted || !paths.length) return true;
    return (isDone.current ||= !!(await restore()));
  };
  return { wanted, field, run };
}
