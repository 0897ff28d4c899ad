// Why a move is refused as it was asked for, and the choice that gets past that, if there is one.

import { useState } from "preact/hooks";
import type { PreviewMove } from "../../gateway/protocol";
import type { Refusal } from "../../gateway/socket";
import { Problem } from "../../ui/Notice";
import { FolderField } from "../chats/FolderField";
import { MESSAGES_ONLY } from "./Choices";
import type { ProviderChoice } from "./Question";

export type Terms = Pick<PreviewMove, "cwd" | "provider" | "history">;

interface Props {
  refusal: Refusal;
  hostId: string;
  terms: Terms;
  onChange: (terms: Terms) => void;
}

export function MoveQuestion(props: Props) {
  const { refusal, terms, onChange } = props;
  switch (refusal.reason) {
    case "CLONE_NEEDED":
    case "CWD_MISSING":
      return <ChooseClone {...props} />;
    case "PROVIDER_DIFFERS":
      return <ChooseProvider {...props} />;
    case "FULL_HISTORY_UNAVAILABLE":
      return (
        <>
          <Problem text={refusal.message} />
          <button title={MESSAGES_ONLY} onClick={() => onChange({ ...terms, history: "messages" })}>
            Take the messages only
          </button>
        </>
      );
    default:
      return <Problem text={refusal.message} />;
  }
}

function ChooseClone({ refusal, hostId, terms, onChange }: Props) {
  const { clones } = refusal.details as { clones?: string[] };
  const [typed, setTyped] = useState(terms.cwd ?? "");
  const choose = (cwd: string) => onChange({ ...terms, cwd });
  const submit = (event: Event) => {
    event.preventDefault();
    if (typed.trim()) choose(typed.trim());
  };
  const missing = refusal.reason === "CWD_MISSING" && "There is no such folder on that machine.";
  return (
    <form onSubmit={submit}>
      {!clones ? (
        <Problem text={missing || refusal.message} />
      ) : clones.length ? (
        <>
          <p>That machine has several clones of this project. Which one gets the work?</p>
          <Answers names={clones} choose={choose} />
        </>
      ) : (
        <p>No session there has used a clone of this project. Name one, or an empty repository.</p>
      )}
      <FolderField
        required
        label={`${clones?.length ? "Or the" : "The"} full path of a clone there`}
        hostId={hostId}
        value={typed}
        onInput={setTyped}
      />
      <button>Use this folder</button>
    </form>
  );
}

function ChooseProvider({ refusal, terms, onChange }: Props) {
  const { sourceProvider, defaultProvider, providers } = refusal.details as ProviderChoice;
  return (
    <>
      <p>
        It ran on the model provider <code>{sourceProvider}</code>, but Codex's default there is{" "}
        <code>{defaultProvider}</code>. Which one gets its history?
      </p>
      <Answers names={providers} choose={(provider) => onChange({ ...terms, provider })} />
    </>
  );
}

function Answers({ names, choose }: { names: string[]; choose: (name: string) => void }) {
  return (
    <div class="move-answers">
      {names.map((name) => (
        <button key={name} type="button" onClick={() => choose(name)}>
          <span>
            Use <code>{name}</code>
          </span>
        </button>
      ))}
    </div>
  );
}
