// Acting on a turn that another client of a shared App Server began.

import { signal } from "@preact/signals";
import { useState } from "preact/hooks";
import { call } from "../../gateway/connection";
import type { Locator } from "../../gateway/locator";
import type { Row } from "../../gateway/protocol";
import { mayActOn } from "../../state/hosts";
import { Confirm } from "../../ui/Confirm";
import { Dialog } from "../../ui/Dialog";
import { TextField } from "../../ui/fields";
import { Form } from "../../ui/Form";
import { useAction } from "../../ui/hooks";
import { InHome, OnHost } from "../../ui/OnHost";
import { titleOf } from "../../ui/words";

interface Props {
  locator: Locator;
  row: Row;
}

const asked = signal<(Props & { step: "steer" | "interrupt" }) | undefined>(undefined);
const close = () => (asked.value = undefined);

export function TurnControls({ locator, row }: Props) {
  const allowed = row.blocked?.continue !== "HOST_READ_ONLY" && mayActOn(locator.hostId);
  return row.status === "active" && allowed ? (
    <>
      <button onClick={() => (asked.value = { locator, row, step: "steer" })}>Steer</button>
      <button onClick={() => (asked.value = { locator, row, step: "interrupt" })}>Interrupt</button>
    </>
  ) : null;
}

/** It lives apart from the row, which may move or go while a message is being typed. */
export function TurnDialog() {
  if (!asked.value) return null;
  const { step, locator, row } = asked.value;
  if (step === "steer") return <Steer locator={locator} row={row} />;
  return (
    <Confirm
      title="Interrupt this turn?"
      verb="Interrupt"
      work={() => call("sessions.catalog.interrupt", locator)}
      close={close}
    >
      <Target locator={locator} row={row} />
      <p>It stops for the client that began it, too. What it has done so far stays.</p>
    </Confirm>
  );
}

export function Target({ locator, row }: Props) {
  return (
    <div>
      <p dir="auto">
        <strong>{titleOf(row)}</strong>
      </p>
      <OnHost hostId={locator.hostId} /> <InHome {...locator} />
    </div>
  );
}

function Steer({ locator, row }: Props) {
  const [message, setMessage] = useState("");
  const action = useAction();
  const work = () => call("sessions.catalog.steer", { ...locator, message }).then(close);
  return (
    <Dialog title="Steer this turn" onClose={close}>
      <Target locator={locator} row={row} />
      <Form verb="Steer" action={action} work={work} close={close} incomplete={!message.trim()}>
        <TextField
          label="What Codex should know before its next step"
          value={message}
          onInput={setMessage}
        />
      </Form>
    </Dialog>
  );
}
