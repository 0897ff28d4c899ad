// Asking for a new Git worktree, for a branch or for a new chat.

import { Option } from "../../ui/fields";

export const WORKTREE = "A checkout of its own, from the last commit.";

export interface WorktreeTerms {
  worktree?: boolean;
  withChanges?: boolean;
}

interface Props<T> {
  value: T;
  onChange: (value: T) => void;
}

export function WorktreeOptions({ value, onChange }: Props<WorktreeTerms>) {
  const { worktree = false, withChanges = false } = value;
  return (
    <>
      <Option
        checked={worktree}
        onChange={(on) => onChange(on ? { worktree: true } : {})}
        detail={WORKTREE}
      >
        Work in a new Git worktree
      </Option>
      {worktree && (
        <WithChanges
          value={withChanges}
          onChange={(on) => onChange({ worktree, withChanges: on })}
        />
      )}
    </>
  );
}

export function WithChanges({ value, onChange }: Props<boolean>) {
  return (
    <Option checked={value} onChange={onChange} detail="They are copied, and stay where they are.">
      Bring the uncommitted changes along
    </Option>
  );
}
