import type { ComponentChildren } from "preact";
import { useId, useRef, useState } from "preact/hooks";
import "./menu.css";

interface Props {
  label: string;
  /** Words under its button's dots. */
  caption?: string;
  children: ComponentChildren;
}

/**
 * What is rarely needed, behind one button. The browser closes it on Escape or a click outside.
 * Its content is drawn only while it is open, so a dialog that it starts must live outside it.
 */
export function Menu({ label, caption, children }: Props) {
  const id = useId();
  const opener = useRef<HTMLButtonElement>(null);
  const panel = useRef<HTMLDivElement>(null);
  const [corner, setCorner] = useState<Record<string, string>>();
  const place = ({ newState }: ToggleEvent) => {
    const { top, bottom, right } = opener.current!.getBoundingClientRect();
    const [side, gap] = top < innerHeight / 2 ? ["--top", bottom] : ["--bottom", innerHeight - top];
    const beside = { [side]: `${gap}px`, "--right": `${innerWidth - right}px` };
    setCorner(newState === "open" ? beside : undefined);
  };
  const closeOnChoice = ({ target }: Event) => {
    if (!(target as Element).closest("a, button")) return;
    opener.current?.focus(); // A dialog gives the focus back to where it found it.
    panel.current?.hidePopover();
  };
  const onArrow = (event: KeyboardEvent) => {
    if (!corner || (event.key !== "ArrowDown" && event.key !== "ArrowUp")) return;
    const lines = [...panel.current!.querySelectorAll<HTMLElement>("a, button")];
    const at = lines.indexOf(event.target as HTMLElement);
    lines.at(event.key === "ArrowUp" ? Math.max(at, 0) - 1 : (at + 1) % lines.length)?.focus();
    event.preventDefault();
  };
  return (
    <span class="menu" onKeyDown={onArrow}>
      <button ref={opener} class="quiet" aria-label={label} title={label} popovertarget={id}>
        <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
          <path d="M5 12h0M12 12h0M19 12h0" stroke-width="3.5" />
        </svg>
        {caption}
      </button>
      <div
        ref={panel}
        id={id}
        popover="auto"
        role="group"
        aria-label={label}
        style={corner}
        onBeforeToggle={place}
        onClick={closeOnChoice}
      >
        {corner && children}
      </div>
    </span>
  );
}

/** A row of a menu's `dl`, unless there is nothing to say. */
export function Detail({ name, children }: { name: string; children: ComponentChildren }) {
  return children ? (
    <>
      <dt>{name}</dt>
      <dd>
        <bdi>{children}</bdi>
      </dd>
    </>
  ) : null;
}
