import { useEffect, useRef, useState } from "preact/hooks";
import { setFilters } from "../state/route";
import { shown } from "./focus";

const TYPING_PAUSE_MS = 100;

interface Props {
  label: string;
  placeholder: string;
  search?: string;
  /** The rows in view are those of this search. */
  answered: boolean;
}

/** It keeps its text in the address, as `q`. */
export function SearchBox({ label, placeholder, search = "", answered }: Props) {
  const [typed, setTyped] = useState(search);
  const pause = useRef<number | undefined>(undefined);
  useEffect(() => void (pause.current ?? setTyped(search)), [search]);
  useEffect(() => () => clearTimeout(pause.current), []);

  const [leaving, setLeaving] = useState(false);
  useEffect(() => {
    if (!leaving || !answered || typed !== search) return;
    setLeaving(false);
    shown("main .row")[0]?.focus();
  });

  const type = (text: string) => {
    setTyped(text);
    clearTimeout(pause.current);
    pause.current = setTimeout(() => {
      pause.current = undefined;
      setFilters({ q: text });
    }, TYPING_PAUSE_MS);
  };
  return (
    <input
      type="search"
      aria-label={label}
      aria-keyshortcuts="/"
      placeholder={placeholder}
      value={typed}
      onKeyDown={({ key }) => setLeaving(key === "Enter" || key === "ArrowDown")}
      onInput={({ currentTarget }) => type(currentTarget.value)}
    />
  );
}
