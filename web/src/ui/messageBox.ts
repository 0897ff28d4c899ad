// How a box for a message behaves, in a chat and under a transcript.

import type { RefObject } from "preact";
import { useLayoutEffect } from "preact/hooks";

export const hasKeyboard = matchMedia("(pointer: fine)");

/** On a phone Enter starts a new line, as there is no Shift to hold. */
export const sends = ({ key, ctrlKey, metaKey, shiftKey }: KeyboardEvent) =>
  key === "Enter" && (ctrlKey || metaKey || (hasKeyboard.matches && !shiftKey));

export function useFittedHeight(box: RefObject<HTMLTextAreaElement | null>, inputs: unknown[]) {
  useLayoutEffect(() => {
    const { style } = box.current!;
    style.height = "auto";
    style.height = `${box.current!.scrollHeight + 2}px`;
  }, inputs);
}
