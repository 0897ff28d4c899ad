import { useEffect, useState } from "preact/hooks";
import { call, denied, logOut, may } from "../../gateway/connection";
import type { Device, Invitation, InviteDevice, Level, PhoneAddress } from "../../gateway/protocol";
import { ConfirmButton } from "../../ui/Confirm";
import { CopyButton } from "../../ui/CopyButton";
import { Dialog } from "../../ui/Dialog";
import { Form } from "../../ui/Form";
import { Heading } from "../../ui/Heading";
import { useAction, useAnswer } from "../../ui/hooks";
import { Empty, Problem, Waiting } from "../../ui/Notice";
import { age } from "../../ui/words";
import { PhoneSetup, Warnings } from "./PhoneSetup";

const LONGEST_NAME = 64;

/** `address` is there if it has just been checked. */
type Invited = Invitation & { address?: PhoneAddress };

const leave = () =>
  call("device.logout").then(
    () => logOut(),
    () => logOut(),
  );

export function Devices() {
  return (
    <section class="detail" aria-label="Devices">
      <Heading title="Devices" />
      <div class="scroller">
        <div class="scrolled">
          {denied("pairing") ? (
            <Empty title="This device is logged in">
              Only one with full access can see and invite others.
            </Empty>
          ) : (
            <DeviceList />
          )}
          <div class="options">
            <ConfirmButton
              quiet
              text="Log out of this browser"
              title="Log out of this browser?"
              verb="Log out"
              work={leave}
            >
              <p>Its unsent drafts go too. To come back, it needs a new link.</p>
            </ConfirmButton>
          </div>
        </div>
      </div>
    </section>
  );
}

function DeviceList() {
  const { answer, problem } = useAnswer(() => call("device.list"), "device.changed");
  const { devices, levels = [] } = answer ?? {};
  return (
    <>
      <Problem text={problem} />
      {!devices && !problem && <Waiting text="Loading…" />}
      {devices?.length === 0 && (
        <Empty title="No other devices">
          Set up your phone, to approve work when you are away.
        </Empty>
      )}
      <ul class="members">
        {devices?.map((device) => (
          <Member key={device.id} device={device} />
        ))}
      </ul>
      {devices && <Inviting levels={levels} newestId={devices.at(-1)?.id} />}
    </>
  );
}

function Member({ device }: { device: Device }) {
  const { id, name, access, current } = device;
  const [renaming, setRenaming] = useState(false);
  return (
    <li>
      <div>
        <strong dir="auto">{name}</strong> {current && <span class="tag">This one</span>}
        <div class="facts">
          <span>{device.connected ? "Connected" : `Seen ${age(device.lastSeenAt)}`}</span>
          <span>{access}</span>
          <span>Joined {age(device.createdAt)}</span>
          <span>ID {id}</span>
        </div>
      </div>
      <div class="buttons">
        <button aria-label={`Rename ${name}`} onClick={() => setRenaming(true)}>
          Rename
        </button>
        <ConfirmButton
          text="Revoke"
          label={`Revoke ${name}`}
          title="Revoke this device?"
          verb="Revoke"
          work={() => call("device.revoke", { id })}
        >
          <p>
            <strong dir="auto">{name}</strong> (ID {id}){current && ", which you are using,"} is
            logged out at once, and the invitations that it made stop working.
          </p>
        </ConfirmButton>
      </div>
      {renaming && <Rename device={device} close={() => setRenaming(false)} />}
    </li>
  );
}

function Rename({ device, close }: { device: Device; close: () => void }) {
  const [name, setName] = useState(device.name);
  const action = useAction();
  const work = () => call("device.rename", { id: device.id, name }).then(close);
  return (
    <Dialog title="Rename this device" onClose={close}>
      <Form verb="Save" action={action} work={work} close={close} incomplete={!name.trim()}>
        <label class="field">
          Name
          <input
            dir="auto"
            maxLength={LONGEST_NAME}
            value={name}
            onInput={({ currentTarget }) => setName(currentTarget.value)}
          />
        </label>
      </Form>
    </Dialog>
  );
}

function Inviting({ levels, newestId }: { levels: Level[]; newestId?: string }) {
  const [level, setLevel] = useState(levels[0]?.id);
  const [invitation, setInvitation] = useState<Invited>();
  const [settingUp, setSettingUp] = useState(false);
  const action = useAction();
  useEffect(() => setInvitation(undefined), [newestId]); // It has been used.
  const invite = async (address?: PhoneAddress) => {
    const made = await call("device.invite", { level: level as InviteDevice["level"] });
    setSettingUp(false);
    setInvitation({ ...made, address });
  };
  return (
    <>
      {levels.length > 0 && (
        <fieldset class="levels">
          <legend>Access for a new device</legend>
          {levels.map(({ id, label, description }) => (
            <label key={id} class="option">
              <input
                type="radio"
                name="level"
                checked={id === level}
                onChange={() => setLevel(id)}
              />
              <span>
                {label} <small>{description}</small>
              </span>
            </label>
          ))}
        </fieldset>
      )}
      <Problem text={action.error?.message} />
      <div class="options">
        {may("admin") && (
          <button class="primary" onClick={() => setSettingUp(true)}>
            Set up a phone
          </button>
        )}
        <button onClick={() => action.run(invite)}>Invite a device</button>
      </div>
      {settingUp && <PhoneSetup reached={invite} close={() => setSettingUp(false)} />}
      {invitation && <Invite {...invitation} close={() => setInvitation(undefined)} />}
    </>
  );
}

function Invite({ link, qr, access, warning, address, close }: Invited & { close: () => void }) {
  return (
    <Dialog title="Scan this with the device" onClose={close}>
      <img class="qr" src={qr} alt="The link below, as a QR code" />
      <div class="code">
        <pre class="command">{link}</pre>
        <CopyButton text={link} what="link" />
      </div>
      <p>
        It works once, within ten minutes, and gives: <strong>{access}</strong>.
      </p>
      {address && (
        <p>
          The address reaches this gateway. Use a phone on the same VPN or network, then turn on
          notifications there.
        </p>
      )}
      <Warnings texts={address?.warnings} />
      <Problem text={warning} />
      <div class="buttons">
        <button onClick={close}>Done</button>
      </div>
    </Dialog>
  );
}
