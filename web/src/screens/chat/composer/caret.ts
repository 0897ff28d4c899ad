import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** Where a field's caret is, and a way to say where it goes once the field has its next text. */
export function useCaret(field: RefObject<HTMLTextAreaElement | null>, text: string) {
  const [caret, setCaret] = useState(0);
  const wanted = useRef<number | undefined>(undefined);
  const look = () => setCaret(field.current?.selectionEnd ?? 0);
  useLayoutEffect(() => {
    const stop = new AbortController();
    field.current?.addEventListener("input", look, stop);
    document.addEventListener("selectionchange", look, stop);
    return () => stop.abort();
  }, []);
  useLayoutEffect(() => {
    const at = wanted.current;
    if (at !== undefined) field.current?.setSelectionRange(at, at);
    wanted.current = undefined;
    look();
  }, [text]);
  const place = (at: number, next: string) => {
    field.current?.focus();
    if (next === text) field.current?.setSelectionRange(at, at);
    else wanted.current = at;
  };
  return [caret, place] as const;
}
