// The labelled fields of a dialog.

import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";

interface Props {
  label: string;
  value: string;
  onInput: (value: string) => void;
}

export function TextField({ label, value, onInput }: Props) {
  return (
    <label class="field">
      {label}
      <textarea
        rows={4}
        dir="auto"
        value={value}
        onInput={({ currentTarget }) => onInput(currentTarget.value)}
      />
    </label>
  );
}

interface NameProps extends Props {
  suggestions: string[];
  placeholder?: string;
  title?: string;
  required?: boolean;
}

/** For the name of a model or a folder, which need not be one of those suggested. */
export function NameField({ label, onInput, suggestions, ...attributes }: NameProps) {
  const listId = useId();
  return (
    <>
      <label class="field">
        {label}
        <input
          {...attributes}
          list={listId}
          autocapitalize="off"
          spellcheck={false}
          onInput={({ currentTarget }) => onInput(currentTarget.value)}
        />
      </label>
      <datalist id={listId}>
        {[...new Set(suggestions)].map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </>
  );
}

interface OptionProps {
  /** Options that share a group are radio buttons. One with none is a checkbox. */
  group?: string;
  checked: boolean;
  disabled?: boolean;
  onChange: (checked: boolean) => void;
  detail?: string;
  children: ComponentChildren;
}

export function Option({ group, checked, disabled, onChange, detail, children }: OptionProps) {
  return (
    <label class="option">
      <input
        type={group ? "radio" : "checkbox"}
        name={group}
        checked={checked}
        disabled={disabled}
        onChange={({ currentTarget }) => onChange(currentTarget.checked)}
      />
      <span>
        {children} {detail && <small>{detail}</small>}
      </span>
    </label>
  );
}
