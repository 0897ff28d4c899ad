import { useEffect, useMemo, useState } from "preact/hooks";
import { catalogOf } from "../../gateway/catalogs";
import { call } from "../../gateway/connection";
import type { Locator } from "../../gateway/locator";
import type { Row } from "../../gateway/protocol";
import { Dialog } from "../../ui/Dialog";
import { useAction } from "../../ui/hooks";
import { Problem, Waiting } from "../../ui/Notice";
import { titleOf } from "../../ui/words";

const FILES = {
  markdown: { name: "Markdown", extension: "md", type: "text/markdown" },
  json: { name: "JSON", extension: "json", type: "application/json" },
};
const SAVING_MS = 60_000;

interface Props {
  locator: Locator;
  row: Row;
  close: () => void;
}

export function Export({ locator, row, close }: Props) {
  const [items, setItems] = useState(0);
  const action = useAction();
  const closed = useMemo(() => new AbortController(), []);
  useEffect(() => () => closed.abort(), []);
  const cancel = () => {
    closed.abort();
    close();
  };

  const gather = async (format: keyof typeof FILES) => {
    const parts: Blob[] = []; // Unlike strings, these may be kept on the disk.
    let cursor: string | undefined;
    const { archived } = row;
    setItems(0);
    do {
      const part = await call("sessions.catalog.export", { ...locator, format, cursor, archived });
      if (closed.signal.aborted) return;
      parts.push(new Blob([part.text]));
      setItems(part.items);
      cursor = part.nextCursor;
    } while (cursor);
    const { extension, type } = FILES[format];
    save(new Blob(parts, { type }), `${catalogOf(locator)}-${locator.threadId}.${extension}`);
    close();
  };
  return (
    <Dialog title="Export this session" onClose={cancel}>
      <p dir="auto">
        <strong>{titleOf(row)}</strong>
      </p>
      <p>The file has the whole transcript, with any secrets that are in it.</p>
      {action.busy && <Waiting text={`Exporting… ${items.toLocaleString("en")} items so far`} />}
      <Problem text={action.error && `Nothing was saved. ${action.error.message}`} />
      <div class="buttons">
        <button onClick={cancel}>Cancel</button>
        {(["json", "markdown"] as const).map((format) => (
          <button
            class={format === "markdown" ? "primary" : undefined}
            aria-busy={action.busy}
            onClick={() => action.run(() => gather(format))}
          >
            {FILES[format].name}
          </button>
        ))}
      </div>
    </Dialog>
  );
}

function save(file: Blob, name: string) {
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), SAVING_MS);
}
