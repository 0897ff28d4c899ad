// A list of any length is one stop for Tab. The arrows move within it.

import { shown } from "./focus";

const ROWS = "a.row";
const CONTROLS = ":is(a, button, input, summary):not([popover] *)";

/** Keep the stop on the row that was last in hand or, once that has gone, on its neighbour. */
export function rove(view: HTMLElement): () => void {
  let nearest: (string | undefined)[] = [];
  let focused: Element | undefined;

  const settle = () => {
    const rows = [...view.querySelectorAll<HTMLAnchorElement>(ROWS)];
    const inHand =
      rows.find((row) => row === document.activeElement) ??
      rows.find((row) => row.hasAttribute("aria-current")) ??
      nearest.map((path) => rows.find((row) => row.pathname === path)).find(Boolean);
    if (inHand) nearest = [0, 1, -1].map((step) => rows[rows.indexOf(inHand) + step]?.pathname);
    const stop = inHand ?? firstInView(view, rows);
    for (const control of view.querySelectorAll<HTMLElement>(CONTROLS)) {
      control.tabIndex = !stop || control === stop ? 0 : -1;
    }
    return inHand;
  };

  const changes = new MutationObserver((records) => {
    const inHand = settle();
    const removed = records.flatMap((record) => [...record.removedNodes]);
    const lostFocus = focused && removed.some((node) => node.contains(focused!));
    if (lostFocus && document.activeElement === document.body) {
      inHand?.focus({ preventScroll: true });
    }
  });
  changes.observe(view, { childList: true, subtree: true, attributeFilter: ["aria-current"] });

  const stop = new AbortController();
  const noteFocus = ({ target }: Event) => {
    focused = target as Element;
    settle();
  };
  view.addEventListener("focusin", noteFocus, stop);
  view.addEventListener("keydown", (event) => onArrow(view, event), stop);
  settle();
  return () => {
    changes.disconnect();
    stop.abort();
  };
}

function firstInView(view: Element, rows: HTMLElement[]) {
  const { top } = view.getBoundingClientRect();
  return rows.find((row) => row.getBoundingClientRect().top >= top) ?? rows[0];
}

function onArrow(view: HTMLElement, event: KeyboardEvent) {
  if (event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey) return;
  const step = event.key === "ArrowDown" || event.key === "ArrowRight" ? 1 : -1;
  if (event.key === "ArrowDown" || event.key === "ArrowUp") moveAmongRows(step);
  else if (event.key === "ArrowRight" || event.key === "ArrowLeft") {
    const controls = shown(CONTROLS).filter((control) => view.contains(control));
    controls[controls.indexOf(event.target as HTMLElement) + step]?.focus();
  } else return;
  event.preventDefault();
}

export function moveAmongRows(step: 1 | -1) {
  const rows = shown(`main :is(${ROWS}, .more)`);
  const from = rows.findIndex((row) => (row.closest(".listed") ?? row).matches(":focus-within"));
  if (from >= 0) return rows[from + step]?.focus();
  const stop = rows.findIndex((row) => row.tabIndex === 0);
  const isOpen = rows[stop]?.hasAttribute("aria-current");
  (rows[stop + (isOpen ? step : 0)] ?? rows[stop])?.focus();
}
