import type { HomeStatus } from "../../gateway/protocol";
import { isStarting } from "../../state/catalog";
import { Problem, Waiting } from "../../ui/Notice";

export function HomeState({ home }: { home: HomeStatus }) {
  const { label, error } = home;
  if (isStarting(home))
    return (
      <Waiting text={`The Codex home “${label}” is starting. Its sessions appear by themselves.`} />
    );
  return (
    <Problem
      text={error && `The sessions of the Codex home “${label}” are missing. ${error.message}`}
    />
  );
}
