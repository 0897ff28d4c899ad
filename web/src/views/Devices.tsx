import { useEffect, useState } from "preact/hooks";
import { call, denied, logOut } from "../gateway/session";
import type { Device, Invitation } from "../gateway/shapes";
import { problemOf, reconcile } from "../state/reconcile";
import { CopyButton } from "../ui/CopyButton";
import { Dialog } from "../ui/Dialog";
import { useAction } from "../ui/hooks";
import { Empty, Problem, Waiting } from "../ui/Notice";
import { age } from "../ui/words";
import { Heading } from "./Heading";

const WHILE_INVITING_MS = 1500;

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
            <Empty title="Not allowed">This device may not manage others.</Empty>
          ) : (
            <DeviceList />
          )}
          <div class="options">
            <button class="quiet" onClick={leave}>
              Log out of this browser
            </button>
          </div>
        </div>
      </div>
    </section>
  );
}

function DeviceList() {
  const [devices, setDevices] = useState<Device[]>();
  const [problem, setProblem] = useState<string>();
  const [invitation, setInvitation] = useState<Invitation>();
  const action = useAction();
  const refresh = () =>
    call("device.list").then(
      (listed) => {
        setDevices(listed.devices);
        setProblem(undefined);
      },
      (error) => setProblem(problemOf(error)),
    );
  useEffect(() => reconcile(refresh), []);
  useEffect(() => {
    const timer = invitation && setInterval(refresh, WHILE_INVITING_MS);
    return () => clearInterval(timer);
  }, [invitation]);
  useEffect(() => setInvitation(undefined), [devices?.at(-1)?.id]); // It has been used.
  const revoke = (id: string) => action.run(() => call("device.revoke", { id }).then(refresh));
  return (
    <>
      <Problem text={action.error?.message ?? problem} />
      {!devices && !problem && <Waiting text="Loading…" />}
      {devices?.length === 0 && (
        <Empty title="No other devices">
          Invite your phone, to approve work when you are away.
        </Empty>
      )}
      <ul class="members">
        {devices?.map((device) => (
          <li key={device.id}>
            <div>
              <strong dir="auto">{device.name}</strong>{" "}
              {device.current && <span class="tag">This one</span>}
              <div class="facts">
                <span>{device.connected ? "Connected" : `Seen ${age(device.lastSeenAt)}`}</span>
                <span>{powers(device)}</span>
              </div>
            </div>
            <button aria-label={`Revoke ${device.name}`} onClick={() => revoke(device.id)}>
              Revoke
            </button>
          </li>
        ))}
      </ul>
      <div class="options">
        <button
          class="primary"
          disabled={!devices}
          onClick={() => action.run(() => call("device.invite").then(setInvitation))}
        >
          Invite a device
        </button>
      </div>
      {invitation && <Invite {...invitation} close={() => setInvitation(undefined)} />}
    </>
  );
}

const powers = ({ scopes }: Device) =>
  scopes.includes("operator.admin") ? "Full access" : scopes.join(", ").replaceAll("operator.", "");

function Invite({ link, qr, warning, close }: Invitation & { close: () => void }) {
  return (
    <Dialog title="Scan this with the device" onClose={close}>
      <img class="qr" src={qr} alt="The link below, as a QR code" />
      <div class="code">
        <pre class="command">{link}</pre>
        <CopyButton text={link} what="link" />
      </div>
      <p>It works once, within ten minutes, and gives the access that you have.</p>
      <Problem text={warning} />
      <div class="buttons">
        <button onClick={close}>Done</button>
      </div>
    </Dialog>
  );
}
