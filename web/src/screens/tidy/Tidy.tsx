// What takes the disk, and archiving or restoring by a rule. The rule lives in the address.

import { useRef } from "preact/hooks";
import { call } from "../../gateway/connection";
import type { Batch, Disk, Rule } from "../../gateway/protocol";
import { filter, setFilters } from "../../state/route";
import { Heading } from "../../ui/Heading";
import { useAnswerFor } from "../../ui/hooks";
import { Problem, Sentence, Waiting } from "../../ui/Notice";
import { age, DAY_MS, moment } from "../../ui/words";
import { opened, recent } from "./batches";
import { Largest } from "./Largest";
import { Totals } from "./Totals";
import { UndoButton } from "./UndoButton";
import { headline } from "./words";
import "./tidy.css";

type Choice = [value: string, label: string];

const KIB = 1024;
const AGES: Choice[] = [
  ["7", "Unused for a week"],
  ["30", "Unused for 30 days"],
  ["90", "Unused for 90 days"],
  ["180", "Unused for 180 days"],
  ["365", "Unused for a year"],
];
const SIZES: Choice[] = [
  ["100", "Over 100 KiB"],
  ["1024", "Over 1 MiB"],
  ["10240", "Over 10 MiB"],
  ["102400", "Over 100 MiB"],
];

const chosen = (name: string, among: Choice[]) => among.find(([each]) => each === filter(name));

function ruleInAddress(): Rule {
  const [[days] = [], [kib] = []] = [chosen("days", AGES), chosen("kib", SIZES)];
  return {
    project: filter("project"),
    hostId: filter("host"),
    usedBefore: days ? Date.now() - Number(days) * DAY_MS : undefined,
    largerThan: kib ? Number(kib) * KIB : undefined,
  };
}

export function Tidy() {
  const archived = filter("show") === "archived";
  const question = ["show", "project", "host", "days", "kib"].map(filter).join();
  const settled = recent.value?.map(({ id, state, canUndo }) => [id, state, canUndo]).join();
  const { answer, problem } = useAnswerFor(`${question} ${settled}`, () =>
    call("tidy.disk", { rule: ruleInAddress(), archived }),
  );
  // The last answer stays until the next comes, so that the screen keeps its place.
  const last = useRef<{ disk: Disk; question: string } | undefined>(undefined);
  if (answer) last.current = { disk: answer, question };
  const disk = last.current?.disk;
  const machines = useRef(new Map<string, string>()).current;
  for (const { id, label } of disk?.hosts ?? []) machines.set(id, label);
  return (
    <section class="detail" aria-label="Tidy">
      <Heading title="Tidy">
        <span>What sessions take of the disk, on all machines</span>
        <a href="/worktrees">Worktrees</a>
      </Heading>
      <div class="scroller">
        <div class="tidy">
          <div>
            <div class="choices">
              <Select
                name="show"
                label="Show"
                any="Not archived"
                among={[["archived", "Archived"]]}
              />
              <Select
                name="project"
                label="Project"
                any="All projects"
                among={(disk?.projects ?? [])
                  .map(({ id, label }): Choice => [id, label])
                  .sort(([, a], [, b]) => a.localeCompare(b))}
              />
              <Select name="host" label="Machine" any="All machines" among={[...machines]} />
              <Select name="days" label="Age" any="Any age" among={AGES} />
              <Select name="kib" label="Size" any="Any size" among={SIZES} />
            </div>
            <Problem text={problem} />
            {!disk && !problem && <Waiting text="Measuring…" />}
            {disk && (
              <Largest
                key={last.current?.question}
                disk={disk}
                stale={last.current?.question !== question}
                archived={archived}
                rule={ruleInAddress}
              />
            )}
          </div>
          <div>
            {disk && (
              <>
                <Totals name="Machine" by="host" totals={disk.hosts} />
                <Totals name="Project" by="project" totals={disk.projects} />
                <p class="remark">
                  Archiving frees no space: Codex only moves a session's file to another folder. To
                  free it, delete the session in Codex.
                </p>
                {disk.notices.map((notice) => (
                  <p class="remark">
                    <Sentence text={notice} />
                  </p>
                ))}
              </>
            )}
            {!!recent.value?.length && <Recent batches={recent.value} />}
          </div>
        </div>
      </div>
    </section>
  );
}

function Select(props: { name: string; label: string; any: string; among: Choice[] }) {
  return (
    <select
      aria-label={props.label}
      value={chosen(props.name, props.among)?.[0] ?? ""}
      onChange={({ currentTarget }) => setFilters({ [props.name]: currentTarget.value })}
    >
      <option value="">{props.any}</option>
      {props.among.map(([value, label]) => (
        <option value={value}>{label}</option>
      ))}
    </select>
  );
}

function Recent({ batches }: { batches: Batch[] }) {
  return (
    <section aria-label="Recent">
      <h2>Recent</h2>
      <ul class="recent">
        {batches.map((batch) => (
          <li key={batch.id}>
            <button class="quiet" onClick={() => (opened.value = { id: batch.id })}>
              <bdi>{headline(batch)}</bdi>
              <small title={moment(batch.atMs)}>
                {age(batch.atMs)}, by <bdi>{batch.by}</bdi>
                {batch.skipped.sessions > 0 && ` · ${batch.skipped.sessions} skipped`}
                {batch.undone.sessions > 0 && !batch.undoes && !batch.canUndo && " · undone"}
              </small>
            </button>
            <UndoButton batch={batch} label={`Undo: ${headline(batch)}`} />
          </li>
        ))}
      </ul>
    </section>
  );
}
