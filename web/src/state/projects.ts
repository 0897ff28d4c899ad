// The projects that the page has heard of. A full list asks every machine, so Home does without it.

import { computed, signal } from "@preact/signals";
import { call } from "../gateway/connection";
import type { ProjectUse, Session } from "../gateway/protocol";

export type KnownProject = Omit<ProjectUse, "sessions">;

const known = signal(new Map<string, KnownProject>());

/** The last used comes first. */
export const projects = computed(() =>
  [...known.value.values()].toSorted((a, b) => b.activeAt - a.activeAt),
);

export const projectLabel = (id: string) => known.value.get(id)?.label;

export const forgetProjects = () => (known.value = new Map());

function note(heard: KnownProject[]) {
  const all = new Map(known.peek());
  const news = heard.filter((project) => {
    const isNews = project.activeAt > (all.get(project.id)?.activeAt ?? -1);
    return isNews && all.set(project.id, project);
  });
  if (news.length) known.value = all;
}

export const noteProjectsOf = (sessions: Session[]) =>
  note(sessions.map(({ project, activeAt, cwd = "" }) => ({ ...project, activeAt, folder: cwd })));

export async function findProjects(search?: string): Promise<ProjectUse[]> {
  const found = (await call("sessions.projects", { search: search || undefined })).projects;
  note(found);
  return found;
}

/** An address has only a project's id. */
export async function learnProject(project: string) {
  if (known.peek().has(project)) return;
  noteProjectsOf((await call("sessions.overview", { project, limit: 1 })).sessions);
}
