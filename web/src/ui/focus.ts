import { hasKeyboard } from "./messageBox";

// A transcript's box is left out: it would take the keys that work on the transcript.
const BEST_FIRST = [
  "main .detail:not(.unchosen) .card",
  "main form.composer textarea",
  "main .detail:not(.unchosen) h1",
  'main .row[tabindex="0"]',
];

/** When the focused control has gone, move on to what is next instead of to the page's start. */
export function rescueFocus() {
  setTimeout(() => {
    const focused = document.activeElement;
    if (focused !== document.body && focused?.getClientRects().length) return;
    // On a phone, a focused text field would throw the keyboard over the page.
    const wanted = BEST_FIRST.filter((s) => hasKeyboard.matches || !s.endsWith("textarea"));
    wanted.flatMap(shown)[0]?.focus({ preventScroll: true });
  });
}

export const focusMain = () => BEST_FIRST.toReversed().flatMap(shown)[0]?.focus();

export const shown = (selector: string) =>
  [...document.querySelectorAll<HTMLElement>(selector)].filter((e) => e.getClientRects().length);

/** The open session's row has the keyboard, whose next key is meant for the list. */
export const isInTriage = () =>
  !!document.activeElement?.matches(".row[aria-current]:focus-visible");
