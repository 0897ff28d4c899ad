import { CopyButton } from "./CopyButton";

export function RunThis({ command, machine }: { command: string; machine: string }) {
  return (
    <>
      <p>
        Run this on{" "}
        <strong>
          <bdi>{machine}</bdi>
        </strong>
        :
      </p>
      <div class="code">
        <pre class="command">{command}</pre>
        <CopyButton text={command} what="command" />
      </div>
    </>
  );
}
