import type { Models } from "../../gateway/protocol";
import { hostLabel } from "../../state/hosts";
import { CopyButton } from "../../ui/CopyButton";
import { Problem, Waiting } from "../../ui/Notice";

export const DEFAULT_MODEL = "default";

export function defaultName(offer?: Models): string {
  const usual = offer?.models.find(({ isDefault }) => isDefault);
  return usual ? `Default (${usual.label})` : "Default";
}

interface Props {
  offer: { answer?: Models; problem?: string };
  hostId: string;
  value: string;
  onChange: (model: string) => void;
}

export function ModelPicker({ offer: { answer, problem }, hostId, value, onChange }: Props) {
  const models = answer?.models ?? [];
  const listed = value === DEFAULT_MODEL || models.some(({ id }) => id === value);
  return (
    <>
      <label class="field">
        Model
        <select value={value} onChange={({ currentTarget }) => onChange(currentTarget.value)}>
          <option value={DEFAULT_MODEL}>{defaultName(answer)}</option>
          {!listed && <option value={value}>{value}</option>}
          {models.map(({ id, label, description }) => (
            <option key={id} value={id} title={description}>
              {label}
            </option>
          ))}
        </select>
      </label>
      {!answer && !problem && <Waiting text="Asking Codex for its models…" />}
      <Problem text={problem} />
      {answer?.loginCommand && <Login command={answer.loginCommand} hostId={hostId} />}
    </>
  );
}

export function Login({ command, hostId }: { command: string; hostId: string }) {
  return (
    <div class="field" role="alert">
      <p>
        Codex needs a login for these chats. Run this on <bdi>{hostLabel(hostId)}</bdi>:
      </p>
      <div class="code">
        <p class="command">
          <code>{command}</code>
        </p>
        <CopyButton text={command} what="the login command" />
      </div>
    </div>
  );
}
