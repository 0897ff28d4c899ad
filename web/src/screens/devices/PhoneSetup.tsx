// The steps of `pilothouse phone`. The gateway does the work, as it does for the command.

import { useState } from "preact/hooks";
import { call } from "../../gateway/connection";
import type { PhoneAddress, PhoneStatus, SetUpPhone } from "../../gateway/protocol";
import { Dialog } from "../../ui/Dialog";
import { NameField, Option } from "../../ui/fields";
import { Form } from "../../ui/Form";
import { useAction, useAnswerFor } from "../../ui/hooks";
import { Problem, Sentence, Waiting } from "../../ui/Notice";
import "./devices.css";

const WAYS = { tailscale: "Tailscale", proxy: "your proxy", certificate: "your certificate" };

interface Props {
  /** Go on to the QR code. */
  reached: (address: PhoneAddress) => Promise<unknown>;
  close: () => void;
}

type StepProps = Props & { status: PhoneStatus };

export function PhoneSetup(props: Props) {
  const [removed, setRemoved] = useState<{ times: number; warnings: string[] }>();
  const [changing, setChanging] = useState(false);
  const { answer: status, problem } = useAnswerFor(`${removed?.times}`, () => call("phone.status"));
  const remove = () =>
    call("phone.undo").then(({ warnings }) =>
      setRemoved({ times: (removed?.times ?? 0) + 1, warnings }),
    );
  return (
    <Dialog title="Set up a phone" onClose={props.close}>
      <Problem text={problem} />
      {removed && <p role="status">The address was removed.</p>}
      <Warnings texts={removed?.warnings} />
      {!status ? (
        <>
          {!problem && <Waiting text="Looking for a way to reach the gateway…" />}
          <div class="buttons">
            <button onClick={props.close}>Cancel</button>
          </div>
        </>
      ) : status.url && !changing ? (
        <InUse {...props} status={status} change={() => setChanging(true)} remove={remove} />
      ) : (
        <Choice {...props} status={status} />
      )}
    </Dialog>
  );
}

export function Warnings({ texts = [] }: { texts?: string[] }) {
  return texts.map((text) => (
    <p key={text} class="phone-warning" role="note">
      <Sentence text={text} />
    </p>
  ));
}

function InUse(props: StepProps & { change: () => void; remove: () => Promise<unknown> }) {
  const { status, reached, close, change, remove } = props;
  const [removing, setRemoving] = useState(false);
  const action = useAction();
  const ask = (wanted: boolean) => {
    action.forgetError();
    setRemoving(wanted);
  };
  if (removing) {
    return (
      <Form verb="Remove" action={action} work={remove} close={() => ask(false)}>
        <p>
          The phones and machines that use <strong>{status.url}</strong> can no longer connect.
        </p>
      </Form>
    );
  }
  const check = () => call("phone.check").then(reached);
  return (
    <Form verb="Check and show the code" action={action} work={check} close={close}>
      <p>
        Phones reach the gateway at <strong>{status.url}</strong>
        {status.way && `, through ${WAYS[status.way]}`}.
      </p>
      <div class="phone-changes">
        <button type="button" onClick={change}>
          Use another address
        </button>
        {status.way && (
          <button type="button" onClick={() => ask(true)}>
            Remove this address
          </button>
        )}
      </div>
    </Form>
  );
}

function Choice({ status: { tailscale, localUrl }, reached, close }: StepProps) {
  const [way, setWay] = useState<SetUpPhone["way"]>("tailscale");
  const [typed, setTyped] = useState({ url: "", certPath: "", keyPath: "" });
  const action = useAction();
  const { url, certPath, keyPath } = typed;
  const asked = {
    tailscale: { way },
    proxy: { way, url },
    certificate: { way, url, certPath, keyPath: keyPath || undefined },
  }[way];
  const option = (id: typeof way, name: string, detail: string) => (
    <Option
      group="way"
      checked={way === id}
      detail={detail}
      onChange={() => {
        action.forgetError();
        setWay(id);
      }}
    >
      {name}
    </Option>
  );
  const field = (key: keyof typeof typed, label: string, placeholder: string) => (
    <NameField
      label={label}
      placeholder={placeholder}
      required={key !== "keyPath"}
      suggestions={[]}
      value={typed[key]}
      onInput={(value) => setTyped((now) => ({ ...now, [key]: value }))}
    />
  );
  return (
    <Form
      verb="Set up"
      action={action}
      work={() => call("phone.setup", asked).then(reached)}
      close={close}
    >
      <fieldset>
        <legend>A phone needs an HTTPS address. It stays off the open internet.</legend>
        {option("tailscale", "Tailscale", "The easiest way, and it works from anywhere.")}
        {option("proxy", "A proxy of mine", "Such as Caddy or nginx, in a VPN or at home.")}
        {option("certificate", "A certificate of mine", "The gateway serves HTTPS by itself.")}
      </fieldset>
      {way === "tailscale" && !action.error && <Warnings texts={listed(tailscale.problem)} />}
      {way === "tailscale" && tailscale.url && (
        <p>
          Only your tailnet will reach <strong>{tailscale.url}</strong>. The gateway will run{" "}
          <code>{tailscale.command}</code>.
        </p>
      )}
      {way === "proxy" && (
        <p>
          It must forward all requests, WebSockets too, to <code>{localUrl}</code>.
        </p>
      )}
      {way !== "tailscale" && field("url", "Address", "https://desk.example.org:8443")}
      {way === "certificate" && field("certPath", "Certificate file", "~/certs/desk.crt")}
      {way === "certificate" && field("keyPath", "Key file, if it has its own", "~/certs/desk.key")}
      {action.busy && <Waiting text="Checking it. A first certificate can take a minute…" />}
    </Form>
  );
}

const listed = (text?: string) => (text ? [text] : []);
