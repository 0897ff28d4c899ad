// What a machine is called, and whether this device may act on it.

import { denied } from "../gateway/connection";
import { AGENT_HOME, DEFAULT_HOME, LOCAL_HOST } from "../gateway/locator";
import { machines, newest } from "./shell";

export function hostLabel(hostId: string): string {
  return (
    machines.value?.find((machine) => machine.hostId === hostId)?.displayName ??
    newest.value?.hosts.value?.find((host) => host.hostId === hostId)?.label ??
    (hostId === LOCAL_HOST ? "the gateway's machine" : hostId.slice(0, "node:".length + 8))
  );
}

/** A host's homes, if it has several. */
export const homesOn = (hostId: string) =>
  newest.value?.hosts.value?.find((host) => host.hostId === hostId)?.homes;

/** The only home has no name. One that its host does not list just now goes by its id. */
export const homeLabel = (hostId: string, homeId?: string) =>
  homesOn(hostId)?.find(({ id }) => id === homeId)?.label ??
  (homeId === DEFAULT_HOME ? undefined : homeId === AGENT_HOME ? "Agent" : homeId);

export const mayActOn = (hostId: string) => !denied(hostId === LOCAL_HOST ? "write" : "admin");

export const controlled = () =>
  machines.value?.filter(({ control, hostId }) => control && mayActOn(hostId)) ?? [];
