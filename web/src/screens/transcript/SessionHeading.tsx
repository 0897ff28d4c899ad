import { useState } from "preact/hooks";
import { otherAgent } from "../../gateway/catalogs";
import type { Locator } from "../../gateway/locator";
import type { Row } from "../../gateway/protocol";
import { homeLabel } from "../../state/hosts";
import { chatPath, listPath } from "../../state/route";
import { Heading } from "../../ui/Heading";
import { Icon } from "../../ui/Icon";
import { lazy } from "../../ui/lazy";
import { Detail, Menu } from "../../ui/Menu";
import { InFolder, InHome } from "../../ui/OnHost";
import { moment, sourceOf, titleOf } from "../../ui/words";
import { BranchThread, Move } from "../branching/dialogs";
import { ChangesLink } from "../changes/links";
import { SessionActions } from "../home/Actions";
import { Status } from "../sessions/Status";
import { TryButton } from "../tries";

const Export = lazy(async () => (await import("./Export")).Export);

interface Props {
  locator: Locator;
  row?: Row;
  /** The row is the catalog's, and not one that a search gave. */
  listed?: boolean;
  machine?: string;
  mayBranch?: boolean;
  /** The chat whose own session this is. */
  chatKey?: string;
}

export function SessionHeading(props: Props) {
  const { locator, row, listed, machine, chatKey } = props;
  return (
    <Heading
      title={row ? titleOf(row) : "Session"}
      back={listPath()}
      controls={
        row && (
          <>
            {listed && <ChangesLink name="Uncommitted changes" short="Uncommitted" />}
            <SessionMenu {...props} row={row} />
          </>
        )
      }
    >
      {row && (
        <>
          {chatKey && <a href={chatPath(chatKey)}>Open the chat</a>}
          {listed && <Status locator={locator} row={row} />}
          <InHome {...locator} />
          {machine && (
            <span>
              <Icon name="machine" /> <bdi>{machine}</bdi>
            </span>
          )}
          <InFolder cwd={row.cwd} />
          {row.gitBranch && (
            <span>
              <Icon name="branch" /> {row.gitBranch}
            </span>
          )}
        </>
      )}
    </Heading>
  );
}

function SessionMenu({ locator, row, machine, mayBranch }: Props & { row: Row }) {
  const [open, setOpen] = useState<"branch" | "move" | "export">();
  const close = () => setOpen(undefined);
  return (
    <>
      <Menu label="More about this session">
        <SessionActions />
        {mayBranch && <button onClick={() => setOpen("branch")}>Branch…</button>}
        {mayBranch && !otherAgent(locator) && (
          <button onClick={() => setOpen("move")}>Continue on…</button>
        )}
        {mayBranch && <TryButton origin={locator} />}
        <button onClick={() => setOpen("export")}>Export…</button>
        <dl>
          <Detail name="Machine">{machine}</Detail>
          <Detail name="Folder">{row.cwd}</Detail>
          <Detail name="Git branch">{row.gitBranch}</Detail>
          <Detail name="Agent">{otherAgent(locator)}</Detail>
          <Detail name="Codex home">{homeLabel(locator.hostId, locator.sourceHomeId)}</Detail>
          <Detail name="Started in">{sourceOf(row)}</Detail>
          <Detail name="Started">{row.createdAt && moment(row.createdAt * 1000)}</Detail>
          <Detail name="Id">{locator.threadId}</Detail>
        </dl>
      </Menu>
      {open === "branch" && <BranchThread locator={locator} row={row} fresh close={close} />}
      {open === "move" && <Move place={locator} hostId={locator.hostId} close={close} />}
      {open === "export" && <Export locator={locator} row={row} close={close} />}
    </>
  );
}
