import { signal } from "@preact/signals";
import { useState } from "preact/hooks";
import { call, denied } from "../../gateway/connection";
import { DEFAULT_HOME, LOCAL_HOST } from "../../gateway/locator";
import { controlled, homesOn, hostLabel } from "../../state/hosts";
import { health } from "../../state/shell";
import { address, chatPath, go } from "../../state/route";
import { Dialog } from "../../ui/Dialog";
import { Option } from "../../ui/fields";
import { Form } from "../../ui/Form";
import { useAction, useAnswerFor } from "../../ui/hooks";
import { Icon } from "../../ui/Icon";
import { OnHost } from "../../ui/OnHost";
import { shortPath } from "../../ui/words";
import { WorktreeOptions, type WorktreeTerms } from "../branching/Worktree";
import { TryButton } from "../tries";
import { FolderField } from "./FolderField";
import { DEFAULT_MODEL, Login, ModelPicker } from "./ModelPicker";

interface Home {
  home: "user" | "agent";
  sourceHomeId?: string;
  label: string;
  detail: string;
}

const AGENT_HOME: Home = {
  home: "agent",
  label: "A separate Codex",
  detail: "Its own login and settings. You choose the model.",
};

const keyOf = ({ home, sourceHomeId = DEFAULT_HOME }: Home) => `${home} ${sourceHomeId}`;

function userHomes(hostId: string): Home[] {
  const detail = "Your own login and settings. Codex chooses the model.";
  return (
    homesOn(hostId)?.map(({ id, label }) => ({
      home: "user",
      sourceHomeId: id,
      label: `Your Codex home “${label}”`,
      detail,
    })) ?? [{ home: "user", label: "Your own Codex", detail }]
  );
}

/** The machine that is chosen, while the dialog is open. */
const chosenHost = signal<string | undefined>(undefined);
const close = () => (chosenHost.value = undefined);

export const askForNewChat = (hostId: string) => (chosenHost.value = hostId);

export function hostInView(): string {
  const filtered = address.value.searchParams.get("host");
  return controlled().find(({ hostId }) => hostId === filtered)?.hostId ?? LOCAL_HOST;
}

export function NewChatButton({ compact }: { compact?: boolean }) {
  return denied("write") ? null : (
    <button
      class={compact ? "new-chat square if-narrow" : "new-chat"}
      aria-label="New chat"
      aria-keyshortcuts="n"
      onClick={() => askForNewChat(hostInView())}
    >
      <Icon name="plus" /> {!compact && "New chat"}
    </button>
  );
}

export function NewChat() {
  const hostId = chosenHost.value;
  return hostId ? (
    <Dialog title="New chat" onClose={close}>
      <HostPicker hostId={hostId} />
      <Choices key={hostId} hostId={hostId} />
    </Dialog>
  ) : null;
}

function HostPicker({ hostId }: { hostId: string }) {
  // The chosen one stays even if its control is taken away, so that the field never misleads.
  const hostIds = new Set([LOCAL_HOST, ...controlled().map((node) => node.hostId), hostId]);
  if (hostIds.size === 1)
    return (
      <p>
        <OnHost hostId={hostId} />
      </p>
    );
  return (
    <label class="field">
      Machine
      <select value={hostId} onChange={({ currentTarget }) => askForNewChat(currentTarget.value)}>
        {[...hostIds].map((id) => (
          <option key={id} value={id}>
            {hostLabel(id)}
          </option>
        ))}
      </select>
    </label>
  );
}

function Choices({ hostId }: { hostId: string }) {
  const [cwd, setCwd] = useState("");
  const [place, setPlace] = useState<WorktreeTerms>({});
  const [model, setModel] = useState(DEFAULT_MODEL);
  const homes = [...(health.value.supervision ? userHomes(hostId) : []), AGENT_HOME];
  const [picked, pick] = useState<Home>();
  const chosen = picked && homes.length > 1 ? picked : homes[0]!;
  const { home, sourceHomeId } = chosen;
  const where = { hostId, home, sourceHomeId };
  const offer = useAnswerFor(keyOf(chosen), () => call("models.list", where), "node.changed");
  const action = useAction();
  const work = async () => {
    const { key } = await call("sessions.create", {
      ...where,
      ...place,
      cwd: cwd.trim() || undefined,
      model: home === "user" || model === DEFAULT_MODEL ? undefined : model,
    });
    close();
    go(chatPath(key));
  };
  return (
    <Form verb="Start" action={action} work={work} close={close}>
      {homes.length > 1 && (
        <fieldset>
          <legend>Start in</legend>
          {homes.map((each) => (
            <Option
              key={keyOf(each)}
              group="home"
              checked={keyOf(each) === keyOf(chosen)}
              onChange={() => pick(each)}
              detail={each.detail}
            >
              {each.label}
            </Option>
          ))}
        </fieldset>
      )}
      <FolderField
        label="Folder"
        hostId={hostId}
        placeholder={shortPath(offer.answer?.defaultCwd)}
        title={offer.answer && `If left empty: ${offer.answer.defaultCwd}`}
        value={cwd}
        onInput={setCwd}
      />
      <WorktreeOptions value={place} onChange={setPlace} />
      {home === "agent" ? (
        <ModelPicker offer={offer} hostId={hostId} value={model} onChange={setModel} />
      ) : (
        offer.answer?.loginCommand && <Login command={offer.answer.loginCommand} hostId={hostId} />
      )}
      <TryButton origin={{ ...where, cwd: cwd.trim() || undefined }} onClick={close} />
    </Form>
  );
}
