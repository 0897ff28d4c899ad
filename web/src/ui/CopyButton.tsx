import { useState } from "preact/hooks";

const SHOWN_MS = 1500;

export function CopyButton({ text, what }: { text: string | (() => string); what: string }) {
  const [outcome, setOutcome] = useState("");
  const copy = async () => {
    setOutcome(
      (await copyText(typeof text === "string" ? text : text())) ? "Copied" : "Not copied",
    );
    setTimeout(() => setOutcome(""), SHOWN_MS);
  };
  return (
    <button class="copy" type="button" aria-label={outcome || `Copy ${what}`} onClick={copy}>
      {outcome || "Copy"}
    </button>
  );
}

async function copyText(text: string): Promise<boolean> {
  if (isSecureContext) {
    return navigator.clipboard.writeText(text).then(
      () => true,
      () => false,
    );
  }
  // Plain HTTP has no clipboard API.
  const supply = (event: ClipboardEvent) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", supply, { once: true });
  return document.execCommand("copy");
}
