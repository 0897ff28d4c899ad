// Which changes are open is part of the address, as in `?changes=all&file=a.py`.

import { address, filter } from "../../state/route";

export const ALL = "all";

/** `ALL`, or a run's id. */
export const openChanges = () => filter("changes");

/** With no `changes`, it is the address that closes them. */
export function changesPath(changes?: string, file?: string): string {
  const url = new URL(address.value);
  for (const [name, value] of Object.entries({ changes, file })) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  return url.pathname + url.search;
}
