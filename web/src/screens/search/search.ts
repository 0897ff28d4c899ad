// One search of all hosts, merged by score, and kept up to date as their indexes grow.

import { computed, signal } from "@preact/signals";
import { call, on } from "../../gateway/connection";
import { locate, rowKey, sameThread, type Locator } from "../../gateway/locator";
import type { Find, Host, Row } from "../../gateway/protocol";
import { randomId } from "../../gateway/storage";
import { isIndexing, joined } from "../../state/catalog";
import { coalesced, poll, problemOf, reconcile, together } from "../../state/reconcile";
import { filtersOf, plainText } from "./query";

const PAGE = 20;
const LARGEST_PAGE = 100;
const FOLLOW_MS = 500;
const INDEX_RESTS_MS = 2600; // Until then, a host answers from its last look at the files.
const UNSCORED = 0.5;

type Paging = Pick<Find, "hostIds" | "limitPerHost" | "cursors" | "progressId">;

export interface Searched extends Host {
  /** Its `error` says why it searched no content, and its rows are those whose titles match. */
  titlesOnly?: boolean;
}

export interface Result {
  host: Searched;
  row: Row;
}

/** The search whose results are listed. */
export const searchInView = signal<Search | undefined>(undefined);

export class Search {
  readonly hosts = signal<Searched[]>([]);
  readonly results = computed(() => merged(this.hosts.value));
  readonly problem = signal<string | undefined>(undefined);
  /** Some host has yet to give its first answer. */
  readonly pending = signal(true);
  #asks = 0;
  #askedAt = 0;
  /** Which ask each host's rows are from, so that a late answer cannot replace a newer one. */
  #shownAsk = new Map<string, number>();
  #changedAt = new Map<string, number>();
  #paging = false;

  constructor(readonly query: string) {}

  get hasAnswer(): boolean {
    return !this.pending.value || !!this.problem.value || this.hosts.value.length > 0;
  }

  /** There is no result so far, but a host has yet to answer in full. */
  get mayYetFind(): boolean {
    return !this.results.value.length && (this.pending.value || this.hosts.value.some(isGrowing));
  }

  follow(): () => void {
    return together(
      reconcile(coalesced(() => this.#ask())),
      on("sessions.catalog.changed", ({ hostId }) => this.#changedAt.set(hostId, Date.now())),
      poll(this.#keepUp, FOLLOW_MS),
    );
  }

  async more() {
    if (this.#paging) return;
    this.#paging = true;
    const paged = this.hosts.peek().filter((host) => host.nextCursor);
    await Promise.all(paged.map((host) => this.#nextPage(host).catch(this.#fail)));
    this.#paging = false;
  }

  rowOf(locator: Locator): Row | undefined {
    return this.hosts.value
      .find((host) => host.hostId === locator.hostId)
      ?.sessions.flatMap((row) => [row, ...forksOf(row)])
      .find((row) => sameThread(locator, locate(locator.hostId, row)));
  }

  #keepUp = async () => {
    const rested = Date.now() - this.#askedAt > INDEX_RESTS_MS;
    const hostIds = this.hosts
      .peek()
      .filter((host) => isGrowing(host) || (rested && this.#changedAt.has(host.hostId)))
      .map(({ hostId }) => hostId);
    // Someone else may have had a host look just before it changed, so it is asked once more.
    for (const hostId of hostIds) {
      if (Date.now() - (this.#changedAt.get(hostId) ?? 0) > INDEX_RESTS_MS)
        this.#changedAt.delete(hostId);
    }
    if (hostIds.length) await this.#ask(hostIds);
  };

  /** Ask for as many rows as are loaded. Beyond one answer's worth, they are left as they are. */
  async #ask(hostIds?: string[]) {
    const limitPerHost = Math.max(PAGE, ...this.hosts.peek().map((host) => host.sessions.length));
    if (limitPerHost > LARGEST_PAGE) return;
    const [ask, progressId] = [++this.#asks, randomId()];
    const taken = new Map<string, Promise<void>>();
    const take = (host: Host) => {
      if (taken.has(host.hostId)) return;
      const shown = this.#orTitles(host, limitPerHost).then((each) => this.#show(each, ask));
      taken.set(host.hostId, shown);
    };
    const stop = on("sessions.catalog.host", (event) => {
      if (event.progressId === progressId) event.catalog.hosts.forEach(take);
    });
    try {
      (await this.#find({ hostIds, limitPerHost, progressId })).forEach(take);
      await Promise.all(taken.values());
      this.problem.value = undefined;
      this.pending.value = false;
    } catch (error) {
      this.#fail(error);
    } finally {
      this.#askedAt = Date.now();
      stop();
    }
  }

  async #nextPage(host: Searched) {
    const { hostId, nextCursor = "" } = host;
    const paging = { hostIds: [hostId], limitPerHost: PAGE, cursors: { [hostId]: nextCursor } };
    const [page] = await (host.titlesOnly ? this.#titles(paging) : this.#find(paging));
    if (!page || !this.hosts.peek().includes(host)) return;
    const { titlesOnly, error = page.error } = host;
    this.#show({ ...joined(host, page), titlesOnly, error }, ++this.#asks);
  }

  /** A list of titles knows no filter, so it could answer only a wider question than was asked. */
  async #orTitles(host: Host, limitPerHost: number): Promise<Searched> {
    const isPlain = filtersOf(this.query).every((name) => name === "machine");
    if (!host.error || !host.connected || !isPlain || isIndexing(host)) return host;
    const [titles] = await this.#titles({ hostIds: [host.hostId], limitPerHost }).catch(() => []);
    return titles && !titles.error
      ? { ...titles, indexing: false, error: host.error, titlesOnly: true }
      : host;
  }

  async #find(paging: Paging): Promise<Host[]> {
    return (await call("sessions.catalog.find", { ...paging, query: this.query })).hosts;
  }

  async #titles(paging: Paging): Promise<Host[]> {
    const search = plainText(this.query) || undefined;
    const { catalogs } = await call("sessions.catalog.list", { ...paging, search });
    return catalogs.flatMap(({ hosts }) => hosts);
  }

  #show(host: Searched, ask: number) {
    if (ask < (this.#shownAsk.get(host.hostId) ?? 0)) return;
    this.#shownAsk.set(host.hostId, ask);
    const hosts = this.hosts.peek();
    const at = hosts.findIndex(({ hostId }) => hostId === host.hostId);
    this.hosts.value = at < 0 ? [...hosts, host] : hosts.with(at, host);
  }

  #fail = (error: unknown) => void (this.problem.value = problemOf(error));
}

export const isGrowing = (host: Host) => isIndexing(host) && !host.progress?.fault;

/** Any other row that has a chat is that chat's source, and says so by its `branches`. */
export const isChat = (row: Row) => !!row.sessionKey && !row.canContinue && !row.branches;

/** A folded fork has the history, and so the matches, of the result that it is under. */
export const forksOf = (row: Row): Row[] =>
  row.folded?.map(({ threadId, name, sessionKey }) => ({
    ...row,
    threadId,
    name,
    sessionKey,
    archived: false,
    canContinue: false,
    branches: 0,
  })) ?? [];

export const resultKey = ({ host, row }: Result) => `${host.hostId} ${rowKey(row)}`;

const scoreOf = (row?: Row) => row?.score ?? UNSCORED;

/** A row waits while another host's next page may have better ones, so paging only appends. */
function merged(hosts: Searched[]): Result[] {
  const unfinished = hosts.filter((host) => host.nextCursor);
  const lowest = Math.max(0, ...unfinished.map((host) => scoreOf(host.sessions.at(-1))));
  return hosts
    .flatMap((host) => host.sessions.map((row) => ({ host, row })))
    .filter(({ row }) => scoreOf(row) >= lowest)
    .toSorted((a, b) => scoreOf(b.row) - scoreOf(a.row));
}
