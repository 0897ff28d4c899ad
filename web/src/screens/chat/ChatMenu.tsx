import { useState } from "preact/hooks";
import type { Chat } from "../../gateway/protocol";
import { mayActOn } from "../../state/hosts";
import { Menu } from "../../ui/Menu";
import { Move } from "../branching/dialogs";
import { SessionActions } from "../home/Actions";
import { TryButton } from "../tries";
import { ChatDetails } from "./ChatFacts";
import {
  ArchiveChat,
  ChangeFolder,
  ChatSettings,
  DeleteChat,
  HandBack,
  ResetChat,
} from "./dialogs";

function MoveChat({ chat, close }: { chat: Chat; close: () => void }) {
  return <Move place={{ sessionKey: chat.key }} hostId={chat.hostId} close={close} />;
}

export function ChatMenu({ chat }: { chat: Chat }) {
  const [open, setOpen] = useState<{ Dialog: typeof ChatSettings }>();
  const item = (label: string, Dialog: typeof ChatSettings) => (
    <button onClick={() => setOpen({ Dialog })}>{label}</button>
  );
  const inCodex = chat.modelLocked;
  return (
    <>
      <Menu label="More about this chat">
        <SessionActions />
        <TryButton origin={{ hostId: chat.hostId, sessionKey: chat.key }} />
        {!chat.unreachable && mayActOn(chat.hostId) && item("Continue on…", MoveChat)}
        {item("Settings…", ChatSettings)}
        {item("Change folder…", ChangeFolder)}
        {chat.threadId && mayActOn(chat.hostId) && item("Hand back to a terminal…", HandBack)}
        {!inCodex && item("Reset…", ResetChat)}
        {!chat.hidden && item("Archive…", ArchiveChat)}
        {(!inCodex || chat.state === "pending") && item("Delete…", DeleteChat)}
        <ChatDetails chat={chat} />
      </Menu>
      {open && <open.Dialog chat={chat} close={() => setOpen(undefined)} />}
    </>
  );
}
