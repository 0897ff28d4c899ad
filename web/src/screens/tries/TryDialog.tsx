import { useMemo, useState } from "preact/hooks";
import { call } from "../../gateway/connection";
import type { Model, StartTries, WaySetting } from "../../gateway/protocol";
import { Refusal } from "../../gateway/socket";
import { randomId } from "../../gateway/storage";
import { go } from "../../state/route";
import { Dialog } from "../../ui/Dialog";
import { Option, TextField } from "../../ui/fields";
import { Form } from "../../ui/Form";
import { useAction, useAnswer } from "../../ui/hooks";
import { Problem, Waiting } from "../../ui/Notice";
import { Select, type Choice } from "../../ui/Select";
import { shortPath } from "../../ui/words";
import { WithChanges } from "../branching/Worktree";
import { useDraft } from "../chat/composer/draft";
import { FolderField } from "../chats/FolderField";
import { triesPath } from ".";
import "./tries.css";

const FEWEST_WAYS = 2;
const MOST_WAYS = 5;

/** A chat, a session, or a folder for new chats. */
export interface Origin extends Pick<
  StartTries,
  "sessionKey" | "threadId" | "sourceHomeId" | "home" | "cwd"
> {
  hostId: string;
}

interface Props {
  origin: Origin;
  close: () => void;
}

export function TryDialog({ origin, close }: Props) {
  const { hostId, sessionKey, threadId, sourceHomeId } = origin;
  const composer = useDraft(sessionKey ?? "");
  const [message, setMessage] = useState(composer.draft.text);
  const [cwd, setCwd] = useState(origin.cwd ?? "");
  const [ways, setWays] = useState<WaySetting[]>([{}, {}, {}]);
  const [withChanges, setWithChanges] = useState(false);
  const [provider, setProvider] = useState<string>();
  const home = threadId ? "user" : origin.home;
  const offer = useAnswer(() => call("models.list", { hostId, sessionKey, sourceHomeId, home }));
  const action = useAction();
  const asked = { ...origin, cwd: cwd.trim() || undefined, message, ways, withChanges, provider };
  // After a lost answer, the same request is sent with the same key, and starts nothing twice.
  const idempotencyKey = useMemo(randomId, [JSON.stringify(asked)]);
  const start = async () => {
    const { id } = await call("tries.start", { ...asked, idempotencyKey });
    if (sessionKey && message === composer.draft.text) composer.edit(() => ({ text: "" }));
    close();
    go(triesPath(id));
  };
  const providers = providersIn(action.error) ?? (provider ? [provider] : undefined);
  return (
    <Dialog title="Try several ways" onClose={close}>
      <Form
        verb={action.busy ? "Making the worktrees…" : `Try ${ways.length} ways`}
        action={action}
        work={start}
        close={close}
        incomplete={!message.trim()}
      >
        <p>
          Each way is a chat in a Git worktree of its own, from the last commit. You compare them,
          and keep one.
        </p>
        <TextField label="Prompt" value={message} onInput={setMessage} />
        {composer.draft.images.length > 0 && <p>The images of your draft are not sent.</p>}
        {!sessionKey && !threadId && (
          <FolderField
            label="Folder"
            hostId={hostId}
            placeholder={shortPath(offer.answer?.defaultCwd)}
            value={cwd}
            onInput={setCwd}
          />
        )}
        <Ways
          ways={ways}
          models={offer.answer?.models ?? []}
          choosesModel={!!sessionKey || origin.home !== "user"}
          onChange={setWays}
        />
        {!offer.answer && !offer.problem && <Waiting text="Asking Codex for its models…" />}
        <Problem text={offer.problem} />
        <WithChanges value={withChanges} onChange={setWithChanges} />
        {providers && (
          <fieldset>
            <legend>The provider that gets the session's history</legend>
            {providers.map((name) => (
              <Option
                key={name}
                group="provider"
                checked={name === provider}
                onChange={() => setProvider(name)}
              >
                <bdi>{name}</bdi>
              </Option>
            ))}
          </fieldset>
        )}
      </Form>
    </Dialog>
  );
}

const providersIn = (error?: Error) =>
  error instanceof Refusal && error.reason === "PROVIDER_DIFFERS"
    ? (error.details as { providers: string[] }).providers
    : undefined;

interface WaysProps {
  ways: WaySetting[];
  models: Model[];
  choosesModel: boolean;
  onChange: (ways: WaySetting[]) => void;
}

function Ways({ ways, models, choosesModel, onChange }: WaysProps) {
  const effortsOf = (model?: string | null) => {
    const like = model ? models.filter(({ id }) => id === model) : models;
    return [...new Set(like.flatMap(({ efforts = [] }) => efforts))];
  };
  const set = (at: number, { model, effort }: WaySetting) => {
    const fitting = effortsOf(model).find((each) => each === effort);
    onChange(ways.with(at, { model: model || undefined, effort: fitting }));
  };
  return (
    <div class="way-settings">
      {ways.map((way, at) => (
        <div key={at} role="group" aria-label={`Way ${at + 1}`}>
          <span>{at + 1}.</span>
          {choosesModel && (
            <Select
              label="Model"
              none="Usual model"
              choices={models.map(({ id, label }): Choice => [id, label])}
              value={way.model ?? ""}
              choose={(model) => set(at, { ...way, model })}
            />
          )}
          <Select
            label="Effort"
            none="Usual effort"
            choices={effortsOf(way.model).map((effort): Choice => [effort, effort])}
            value={way.effort ?? ""}
            choose={(effort) => set(at, { ...way, effort })}
          />
        </div>
      ))}
      <div>
        <button
          type="button"
          disabled={ways.length === MOST_WAYS}
          onClick={() => onChange([...ways, {}])}
        >
          Add a way
        </button>
        <button
          type="button"
          disabled={ways.length === FEWEST_WAYS}
          onClick={() => onChange(ways.slice(0, -1))}
        >
          Remove the last
        </button>
      </div>
    </div>
  );
}
