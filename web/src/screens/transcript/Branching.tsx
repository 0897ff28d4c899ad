import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { call } from "../../gateway/connection";
import type { Locator } from "../../gateway/locator";
import type { Row } from "../../gateway/protocol";
import { Refusal } from "../../gateway/socket";
import { chatPath, go } from "../../state/route";
import { Dialog } from "../../ui/Dialog";
import { Form } from "../../ui/Form";
import { useAction } from "../../ui/hooks";
import { Target } from "../sessions/TurnControls";

interface Options {
  fresh?: boolean;
  cwd?: string;
  atTurn?: string;
  worktree?: boolean;
  provider?: string;
}

interface Props extends Pick<Options, "fresh" | "atTurn"> {
  locator: Locator;
  row: Row;
  close: () => void;
}

interface Question {
  target: ComponentChildren;
  options: Options;
  refusal: Refusal;
  open: (options: Options) => Promise<void>;
  close: () => void;
}

type ProviderChoice = { sourceProvider: string; defaultProvider: string; providers: string[] };

const lacksFolder = (error: unknown) => error instanceof Refusal && error.reason === "CWD_MISSING";

/** Open a thread's chat. `question` is a dialog while the operator must choose something first. */
export function useBranching(locator: Locator, row?: Row, onDone?: () => void) {
  const [asked, setAsked] = useState<Pick<Question, "options" | "refusal">>();
  const close = () => {
    setAsked(undefined);
    onDone?.();
  };
  const open = async (options: Options) => {
    try {
      const params = { ...locator, ...options };
      const { sessionKey } = await call("sessions.catalog.continue", params);
      close();
      go(chatPath(sessionKey));
    } catch (error) {
      const isNew = error instanceof Refusal && error.reason !== asked?.refusal.reason;
      if (!isNew || !(lacksFolder(error) || error.reason === "PROVIDER_DIFFERS")) throw error;
      setAsked({ options, refusal: error });
    }
  };
  if (!asked) return { open };
  const props = { ...asked, open, close, target: row && <Target locator={locator} row={row} /> };
  const question = lacksFolder(asked.refusal) ? (
    <ChooseFolder {...props} gone={asked.options.cwd ?? row?.cwd} />
  ) : (
    <ChooseProvider {...props} />
  );
  return { open, question };
}

export function ConfirmBranch({ locator, row, fresh, atTurn, close }: Props) {
  const [worktree, setWorktree] = useState(false);
  const { open, question } = useBranching(locator, row, close);
  const action = useAction();
  const running = row.activity === "running";
  const branch = () => open({ fresh, atTurn, worktree });
  if (question) return question;
  return (
    <Dialog title={atTurn ? "Branch from this turn?" : "Branch a running session?"} onClose={close}>
      <Target locator={locator} row={row} />
      <Form verb="Branch" action={action} work={branch} close={close}>
        {atTurn && (
          <p>The branch knows nothing that was said after this turn. Files are not rolled back.</p>
        )}
        {running && (
          <p>Another Codex is in the middle of a turn. That unfinished work is left out.</p>
        )}
        <label class="option">
          <input
            type="checkbox"
            checked={worktree}
            onChange={({ currentTarget }) => setWorktree(currentTarget.checked)}
          />
          <span>
            Work in a new Git worktree{" "}
            <small>
              A folder of its own, from the last commit. Uncommitted changes stay behind.
            </small>
          </span>
        </label>
        {running && !worktree && (
          <p>
            Without one, both would work in the same folder, so the branch starts read-only.{" "}
            <code>/codex permissions default</code> lets it write.
          </p>
        )}
      </Form>
    </Dialog>
  );
}

function ChooseFolder({ target, options, open, close, gone }: Question & { gone?: string }) {
  const [cwd, setCwd] = useState("");
  const action = useAction();
  const work = () =>
    open({ ...options, cwd: cwd.trim(), fresh: true, worktree: false }).catch((error) => {
      throw lacksFolder(error) ? new Error("There is no such folder on that machine.") : error;
    });
  return (
    <Dialog title="This thread's folder is gone" onClose={close}>
      {target}
      <Form verb="Branch there" action={action} work={work} close={close}>
        <p>
          It worked in <code>{gone}</code>.
        </p>
        <label class="field">
          The full path of a folder to work in instead
          <input
            required
            value={cwd}
            onInput={({ currentTarget }) => setCwd(currentTarget.value)}
          />
        </label>
      </Form>
    </Dialog>
  );
}

function ChooseProvider({ target, options, refusal, open, close }: Question) {
  const { sourceProvider, defaultProvider, providers } = refusal.details as ProviderChoice;
  const canStay = providers.includes(sourceProvider);
  const [provider, setProvider] = useState(canStay ? sourceProvider : undefined);
  const action = useAction();
  const work = () => open({ ...options, provider });
  return (
    <Dialog title="Which provider gets this thread?" onClose={close}>
      {target}
      <Form verb="Branch" action={action} work={work} close={close} incomplete={!provider}>
        <p>
          It ran on the model provider <code>{sourceProvider}</code>, but Codex's default is{" "}
          <code>{defaultProvider}</code>.
        </p>
        {!canStay && (
          <p>
            To stay on <code>{sourceProvider}</code>, first put it back in Codex's config.toml.
          </p>
        )}
        <fieldset>
          <legend>Continue on</legend>
          {providers.map((name) => (
            <label key={name} class="option">
              <input
                type="radio"
                name="provider"
                checked={name === provider}
                onChange={() => setProvider(name)}
              />
              <span>
                <bdi>{name}</bdi>{" "}
                <small>
                  {name === sourceProvider
                    ? "The thread's own provider, which has its history already."
                    : "The thread's history is sent to this provider."}
                </small>
              </span>
            </label>
          ))}
        </fieldset>
      </Form>
    </Dialog>
  );
}
