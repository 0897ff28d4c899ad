import { useStore } from "../../ui/hooks";
import { Changeset } from "./changeset";
import { Files } from "./Files";

interface Props {
  chatKey: string;
  path?: string;
  choose: (path: string) => void;
}

/** All that a chat has changed, to be read. It fills the height that it is given. */
export function ChatChanges({ chatKey, path, choose }: Props) {
  const changeset = useStore(() => new Changeset({ sessionKey: chatKey }), [chatKey]);
  return <Files {...{ changeset, path, choose }} none="This chat has changed no file." />;
}
