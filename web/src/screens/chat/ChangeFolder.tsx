import { useState } from "preact/hooks";
import { call } from "../../gateway/connection";
import type { Chat } from "../../gateway/protocol";
import { Dialog } from "../../ui/Dialog";
import { Form } from "../../ui/Form";
import { useAction } from "../../ui/hooks";
import { ChatHost } from "../../ui/OnHost";
import { FolderField, plainlyIfMissing } from "../chats/FolderField";

export function ChangeFolder({ chat, close }: { chat: Chat; close: () => void }) {
  const [cwd, setCwd] = useState(chat.cwd);
  const action = useAction();
  const work = () =>
    call("sessions.patch", { key: chat.key, cwd: cwd.trim() }).then(close, plainlyIfMissing);
  return (
    <Dialog title="Change this chat's folder" onClose={close}>
      <p>
        <ChatHost chat={chat} />
      </p>
      <Form verb="Change folder" action={action} work={work} close={close} incomplete={!cwd.trim()}>
        <p>The chat keeps its turns, and takes the next ones there. No files are moved.</p>
        <FolderField label="Full path" hostId={chat.hostId} value={cwd} onInput={setCwd} />
      </Form>
    </Dialog>
  );
}
