// What the operator must choose when a branch is refused as it was asked for.

import { useState } from "preact/hooks";
import type { Locator } from "../../gateway/locator";
import type { Row } from "../../gateway/protocol";
import type { Refusal } from "../../gateway/socket";
import { Dialog } from "../../ui/Dialog";
import { Option } from "../../ui/fields";
import { Form } from "../../ui/Form";
import { useAction } from "../../ui/hooks";
import { Sentence } from "../../ui/Notice";
import { FolderField, plainlyIfMissing } from "../chats/FolderField";
import { Target } from "../sessions/TurnControls";
import { MESSAGES_ONLY } from "./Choices";
import type { Options } from "./useBranching";

interface Props {
  locator: Locator;
  row?: Row;
  options: Options;
  refusal: Refusal;
  open: (options: Options) => Promise<void>;
  close: () => void;
}

export type ProviderChoice = {
  sourceProvider: string;
  defaultProvider: string;
  providers: string[];
  sourceAgent?: string;
};

export function Question(props: Props) {
  const { locator, row, refusal, close } = props;
  const [title, Choose] =
    refusal.reason === "CWD_MISSING"
      ? ["This session's folder is gone", ChooseFolder]
      : refusal.reason === "PROVIDER_DIFFERS"
        ? ["Which provider gets this session?", ChooseProvider]
        : ["A full branch cannot be made", ChooseMessages];
  return (
    <Dialog key={title} title={title} onClose={close}>
      {row && <Target locator={locator} row={row} />}
      <Choose {...props} />
    </Dialog>
  );
}

function ChooseFolder({ locator, row, options, open, close }: Props) {
  const [cwd, setCwd] = useState("");
  const action = useAction();
  const gone = options.cwd ?? row?.cwd;
  const work = () =>
    open({ ...options, cwd: cwd.trim(), fresh: true, worktree: false, withChanges: false }).catch(
      plainlyIfMissing,
    );
  return (
    <Form verb="Branch there" action={action} work={work} close={close}>
      {gone && (
        <p>
          It worked in <code>{gone}</code>.
        </p>
      )}
      <FolderField
        required
        label="The full path of a folder to work in instead"
        hostId={locator.hostId}
        value={cwd}
        onInput={setCwd}
      />
    </Form>
  );
}

function ChooseProvider({ options, refusal, open, close }: Props) {
  const { sourceProvider, defaultProvider, providers, sourceAgent } =
    refusal.details as ProviderChoice;
  const canStay = providers.includes(sourceProvider);
  const [provider, setProvider] = useState(canStay ? sourceProvider : undefined);
  const action = useAction();
  const work = () => open({ ...options, provider });
  return (
    <Form verb="Branch" action={action} work={work} close={close} incomplete={!provider}>
      <p>
        It ran on the model provider <code>{sourceProvider}</code>, but Codex's default is{" "}
        <code>{defaultProvider}</code>.
      </p>
      {sourceAgent && (
        <p>
          Codex takes over from {sourceAgent}. {MESSAGES_ONLY}
        </p>
      )}
      {!canStay && !sourceAgent && (
        <p>
          To stay on <code>{sourceProvider}</code>, first put it back in Codex's config.toml.
        </p>
      )}
      <fieldset>
        <legend>Continue on</legend>
        {providers.map((name) => (
          <Option
            key={name}
            group="provider"
            checked={name === provider}
            onChange={() => setProvider(name)}
            detail={
              name === sourceProvider
                ? "The session's own provider, which has its history already."
                : "The session's history is sent to this provider."
            }
          >
            <bdi>{name}</bdi>
          </Option>
        ))}
      </fieldset>
    </Form>
  );
}

function ChooseMessages({ options, refusal, open, close }: Props) {
  const action = useAction();
  const { cause } = refusal.details as { cause?: string };
  const work = () => open({ ...options, history: "messages" });
  return (
    <Form verb="Branch with messages only" action={action} work={work} close={close}>
      <p>
        <Sentence text={cause ? `That is because ${cause}.` : refusal.message} />
      </p>
      <p>You can branch with messages only. {MESSAGES_ONLY}</p>
    </Form>
  );
}
