// The filters that Home and the list by machine share.

import { useEffect, useState } from "preact/hooks";
import { findProjects, learnProject, projects, type KnownProject } from "../../state/projects";
import { filter, setFilters } from "../../state/route";
import { hostStates } from "../../state/sessions";
import { useAnswerFor } from "../../ui/hooks";
import { Picker } from "../../ui/Picker";
import { Select, type Choice } from "../../ui/Select";
import { folderName, shortPath } from "../../ui/words";

const MOST_OFFERED = 100;
const ANOTHER = " another";

export function MachineSelect() {
  const hosts = hostStates.value;
  return hosts.length > 1 || filter("host") ? (
    <Select
      label="Machine"
      none="All machines"
      choices={hosts.map(({ hostId, label }) => [hostId, label])}
      value={filter("host")}
      choose={(host) => setFilters({ host })}
    />
  ) : null;
}

/** It lists the projects that were last used, and finds any other. */
export function ProjectSelect() {
  const [finding, setFinding] = useState(false);
  const [id, folder] = [filter("project"), filter("folder")];
  useAnswerFor(id ?? "", async () => id && learnProject(id));
  const choices = choicesOf(
    projects.value.filter((each, at) => at < MOST_OFFERED || each.id === id),
  );
  if (folder) choices.unshift([folder, folderName(folder)]);
  choices.unshift([ANOTHER, "Find a project…"]);
  return (
    <>
      <Select
        label="Project"
        none="All projects"
        choices={choices}
        value={id ?? folder}
        choose={(project) => (project === ANOTHER ? setFinding(true) : narrowTo(project))}
      />
      {finding && <FindProject close={() => setFinding(false)} />}
    </>
  );
}

const narrowTo = (project: string) => setFilters({ project, folder: "" });

function choicesOf(used: KnownProject[]): Choice[] {
  return used
    .toSorted((a, b) => a.label.localeCompare(b.label))
    .map(({ id, label, folder }, at, all) => {
      const isShared = [all[at - 1]?.label, all[at + 1]?.label].includes(label);
      return [id, isShared ? `${label} (${folder})` : label];
    });
}

function FindProject({ close }: { close: () => void }) {
  const [typed, setTyped] = useState("");
  const search = typed.trim();
  // One question at a time, as each takes a machine through all of its sessions.
  const [asked, setAsked] = useState(search);
  const last = useAnswerFor(asked, () => findProjects(asked));
  useEffect(() => void ((last.answer ?? last.problem) && setAsked(search)), [last, search]);
  const { answer, problem } = asked === search ? last : {};
  const hasText = ({ label }: KnownProject) => label.toLowerCase().includes(search.toLowerCase());
  // Matches by name come first, so that a line does not move when the gateway's answer comes.
  const found =
    answer?.toSorted((a, b) => Number(hasText(b)) - Number(hasText(a))) ??
    projects.value.filter(hasText).slice(0, MOST_OFFERED);
  return (
    <Picker
      title="Find a project"
      placeholder="A project's name or folder"
      typed={typed}
      onType={setTyped}
      looking={!answer}
      problem={problem}
      close={close}
      commands={found.map((project) => ({
        name: project.label,
        detail: shortPath(project.folder),
        icon: "folder",
        run: () => narrowTo(project.id),
      }))}
    />
  );
}
