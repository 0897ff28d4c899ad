export type Choice = readonly [value: string, name: string];

interface Props {
  label: string;
  /** What having chosen nothing is called. */
  none: string;
  choices: Choice[];
  value?: string;
  choose: (value: string) => void;
}

/** A filter. It shows a value that it does not offer too, as an address may name any. */
export function Select({ label, none, choices, value = "", choose }: Props) {
  const isKnown = !value || choices.some(([each]) => each === value);
  return (
    <select
      class={value ? "set" : undefined}
      aria-label={label}
      value={value}
      onChange={({ currentTarget }) => choose(currentTarget.value)}
    >
      <option value="">{none}</option>
      {!isKnown && <option value={value}>{value}</option>}
      {choices.map(([each, name]) => (
        <option key={each} value={each}>
          {name}
        </option>
      ))}
    </select>
  );
}
