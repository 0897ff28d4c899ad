import { useEffect, useState } from "preact/hooks";
import { call } from "../../gateway/connection";
import type { Background, Chat, Released } from "../../gateway/protocol";
import { Dialog } from "../../ui/Dialog";
import { useAction } from "../../ui/hooks";
import { Problem, Waiting } from "../../ui/Notice";
import { RunThis } from "../../ui/RunThis";
import { WorkName } from "./Background";

export function HandBack({ chat, close }: { chat: Chat; close: () => void }) {
  const sessionKey = chat.key;
  const [alive, setAlive] = useState<Background[]>([]);
  const [released, setReleased] = useState<Released>();
  const action = useAction();
  /** It goes ahead only if the operator has seen all that this ends. */
  const release = () =>
    action.run(async () => {
      const { background } = await call("chat.background.list", { sessionKey });
      if (background.some(({ id }) => !alive.some((seen) => seen.id === id))) setAlive(background);
      else setReleased(await call("chat.release", { sessionKey }));
    });
  useEffect(release, []);
  const asking = alive.length > 0 && !released;
  return (
    <Dialog title="Go on in a terminal" onClose={close}>
      {asking && <Works intro="Handing back ends what is running in this chat:" works={alive} />}
      {action.busy && <Waiting text="Handing the chat back…" />}
      <Problem text={action.error?.message} />
      {released && <Resume {...released} />}
      <div class="buttons">
        <button onClick={close}>{asking ? "Cancel" : "Close"}</button>
        {asking && (
          <button class="primary" aria-busy={action.busy} onClick={release}>
            End it and hand back
          </button>
        )}
        {!asking && action.error && <button onClick={release}>Try again</button>}
      </div>
    </Dialog>
  );
}

function Works({ intro, works }: { intro: string; works: Background[] }) {
  return (
    <>
      <p>{intro}</p>
      <ul class="tree">
        {works.map((work) => (
          <li key={work.id}>
            <WorkName {...work} />
          </li>
        ))}
      </ul>
    </>
  );
}

function Resume({ command, cwd, hostLabel, ended }: Released) {
  return (
    <>
      <RunThis command={command} machine={hostLabel} />
      <p>
        It works in <code>{cwd}</code>.
      </p>
      {!!ended?.length && <Works intro="This was ended:" works={ended} />}
    </>
  );
}
