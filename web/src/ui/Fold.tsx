import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

interface Props {
  summary: ComponentChildren;
  body: () => ComponentChildren;
}

/** The body is drawn only while it is open. */
export function Fold({ summary, body }: Props) {
  const [open, setOpen] = useState(false);
  return (
    <details class="fold" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>{typeof summary === "string" ? <span>{summary}</span> : summary}</summary>
      {open && <div>{body()}</div>}
    </details>
  );
}
