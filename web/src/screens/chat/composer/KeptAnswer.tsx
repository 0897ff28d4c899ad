import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { recall, remember } from "../../../gateway/storage";
import { ANSWER } from "./draft";

/** Keeps what is typed and chosen in a question's fields until it is settled, but never a secret. */
export function KeptAnswer({ id, children }: { id: string; children: ComponentChildren }) {
  const around = useRef<HTMLDivElement>(null);
  const fields = () =>
    [...around.current!.querySelectorAll("input")].filter(({ type }) => type !== "password");
  const keep = () => {
    const values = fields().map((field) => (field.type === "text" ? field.value : field.checked));
    remember(ANSWER + id, values.some(Boolean) ? JSON.stringify(values) : undefined);
  };
  useLayoutEffect(() => {
    const values: (string | boolean)[] = JSON.parse(recall(ANSWER + id) ?? "[]");
    fields().forEach((field, at) => {
      const value = values[at];
      if (!value) return;
      if (value === true) field.checked = true;
      else field.value = value;
      field.dispatchEvent(new Event("input", { bubbles: true })); // The form has rules of its own.
    });
  }, [id]);
  return (
    <div ref={around} onInput={keep}>
      {children}
    </div>
  );
}
