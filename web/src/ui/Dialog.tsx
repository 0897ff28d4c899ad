import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { rescueFocus } from "./focus";

interface Props {
  title: string;
  onClose: () => void;
  children: ComponentChildren;
}

export function Dialog({ title, onClose, children }: Props) {
  const titleId = useId();
  return (
    <dialog ref={useModal()} aria-labelledby={titleId} onClose={onClose}>
      <h2 id={titleId}>{title}</h2>
      {children}
    </dialog>
  );
}

/** Show a dialog for as long as it is drawn, and then give the focus back. */
export function useModal() {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    dialog.current?.showModal();
    return () => {
      setTimeout(() => document.activeElement === document.body && opener?.focus());
      if (opener !== document.body) rescueFocus();
    };
  }, []);
  return dialog;
}

/** For a dialog that holds nothing to lose. A click on its backdrop is a click on itself. */
export function closeFromOutside({ target, currentTarget }: Event) {
  if (target === currentTarget) (target as HTMLDialogElement).close();
}
