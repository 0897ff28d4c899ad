// Safari has no popovers before 17. This supplies as much of them as the page uses.

import "./popovers.css";

const OPEN = "data-open";

const opened = () => document.querySelector<HTMLElement>(`[popover][${OPEN}]`);

function togglePopover(this: HTMLElement, open = !this.hasAttribute(OPEN)) {
  if (open === this.hasAttribute(OPEN)) return open;
  if (open) opened()?.hidePopover();
  const newState = open ? "open" : "closed";
  this.dispatchEvent(Object.assign(new Event("beforetoggle"), { newState }));
  return this.toggleAttribute(OPEN, open);
}

function hidePopover(this: HTMLElement) {
  this.togglePopover(false);
}

export function supplyPopovers() {
  if ("togglePopover" in HTMLElement.prototype) return;
  Object.assign(HTMLElement.prototype, { togglePopover, hidePopover });
  addEventListener("click", ({ target }) => {
    const id = (target as Element).closest("[popovertarget]")?.getAttribute("popovertarget");
    if (id) document.getElementById(id)!.togglePopover();
  });
  // iOS has no click for a tap on what cannot be pressed.
  addEventListener("pointerdown", ({ target }) => {
    if (!(target as Element).closest("[popover], [popovertarget]")) opened()?.hidePopover();
  });
  addEventListener("keydown", ({ key }) => key === "Escape" && opened()?.hidePopover());
}
