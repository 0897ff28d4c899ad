import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

interface Props {
  summary: ComponentChildren;
  body: () => ComponentChildren;
  startsOpen?: boolean;
}

/** The body is drawn only while it is open. */
export function Fold({ summary, body, startsOpen = false }: Props) {
  const [open, setOpen] = useState(startsOpen);
  return (
    <details class="fold" open={open} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>{typeof summary === "string" ? <span>{summary}</span> : summary}</summary>
      {open && <div>{body()}</div>}
    </details>
  );
}
