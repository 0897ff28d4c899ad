import { useState } from "preact/hooks";
import { otherAgent } from "../gateway/catalogs";
import { denied } from "../gateway/connection";
import { placeOf } from "../gateway/locator";
import type { Session } from "../gateway/protocol";
import { iconOf } from "../screens/home/SessionRow";
import { hostLabel } from "../state/hosts";
import { projects } from "../state/projects";
import { go, placePath } from "../state/route";
import { Feed, hostStates } from "../state/sessions";
import { useStore } from "../ui/hooks";
import type { Command } from "../ui/Command";
import { Picker } from "../ui/Picker";
import { nameOf } from "../ui/words";
import { commands } from "./commands";

const RECENT_SESSIONS = 500;
const MOST_LINES = 50;

const folded = (text: string) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

export function Palette({ close }: { close: () => void }) {
  const [actions] = useState(commands); // They are about what had the focus before this took it.
  const [typed, setTyped] = useState("");
  const recent = useStore(() => new Feed({}, RECENT_SESSIONS), []).sessions.value ?? [];
  const words = folded(typed).split(/\s+/);
  const hasWords = (text: string) => words.every((word) => folded(text).includes(word));
  const places = [...(typed ? projects.value.map(openingProject) : []), ...recent.map(opening)];
  const found = [
    ...actions.filter(({ name }) => hasWords(name)),
    ...places.filter(({ name, detail }) => hasWords(`${name} ${detail}`)),
  ].slice(0, MOST_LINES);
  const text = typed.trim();
  return (
    <Picker
      title="Commands"
      placeholder="Type a command, a screen or a session"
      typed={typed}
      onType={setTyped}
      commands={text && !denied("write") ? [...found, searching(text)] : found}
      close={close}
    />
  );
}

function opening(session: Session): Command {
  const machine = hostStates.value.length > 1 && hostLabel(session.hostId);
  const facts = [
    otherAgent(session),
    session.project.label,
    machine,
    ...session.tags.map((tag) => `#${tag}`),
  ];
  return {
    name: nameOf(session),
    detail: facts.filter(Boolean).join(" · "),
    icon: iconOf(session),
    run: () => go(placePath(placeOf(session))),
  };
}

const openingProject = ({ id, label }: Session["project"]): Command => ({
  name: label,
  detail: "Project",
  icon: "folder",
  run: () => go(`/?${new URLSearchParams({ project: id })}`),
});

const searching = (q: string): Command => ({
  name: `Search all sessions for “${q}”`,
  icon: "search",
  run: () => go(`/?${new URLSearchParams({ q })}`),
});
