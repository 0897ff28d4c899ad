// What can be chosen for any new branch, of a thread or of a chat.

import { call } from "../../gateway/connection";
import type { GetModels } from "../../gateway/protocol";
import { NameField, Option } from "../../ui/fields";
import { useAnswer } from "../../ui/hooks";

export const MESSAGES_ONLY =
  "Its model gets the newest messages, and none of the commands, their output or the images.";

export interface Chosen {
  model?: string;
  history?: "messages";
}

interface Props {
  /** Whose models to suggest. */
  offeredBy: GetModels;
  usualModel: string;
  /** No full branch can be made, so that is no choice. */
  messagesOnly?: boolean;
  chosen: Chosen;
  onChange: (chosen: Chosen) => void;
}

export function Choices({ offeredBy, usualModel, messagesOnly, chosen, onChange }: Props) {
  const offer = useAnswer(() => call("models.list", offeredBy)).answer;
  return (
    <>
      <NameField
        label="Model"
        placeholder={usualModel}
        suggestions={offer?.models.map(({ id }) => id) ?? []}
        value={chosen.model ?? ""}
        onInput={(model) => onChange({ ...chosen, model: model.trim() || undefined })}
      />
      {messagesOnly ? (
        <p>It runs in Codex. {MESSAGES_ONLY}</p>
      ) : (
        <Option
          checked={!!chosen.history}
          onChange={(only) => onChange({ ...chosen, history: only ? "messages" : undefined })}
          detail={MESSAGES_ONLY}
        >
          Messages only
        </Option>
      )}
    </>
  );
}
