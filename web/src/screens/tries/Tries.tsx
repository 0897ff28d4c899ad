import { call } from "../../gateway/connection";
import type { Comparison } from "../../gateway/protocol";
import { segments } from "../../state/route";
import { Heading } from "../../ui/Heading";
import { useAnswer } from "../../ui/hooks";
import { Empty, Problem } from "../../ui/Notice";
import { age } from "../../ui/words";
import { triesPath } from ".";
import { Compare } from "./Compare";
import "./tries.css";

export function Tries() {
  const [, id] = segments();
  return id ? <Compare key={id} id={id} /> : <List />;
}

function List() {
  const { answer, problem } = useAnswer(() => call("tries.list"), "tries.changed");
  return (
    <section class="detail" aria-label="Tries">
      <Heading title="Tries" />
      <Problem text={problem} />
      <div class="scroller">
        <div class="scrolled">
          {answer?.comparisons.length === 0 && (
            <Empty title="Nothing has been tried yet">
              Choose “Try several ways” in a chat or under New chat. One prompt then runs up to five
              times, and you keep the best result.
            </Empty>
          )}
          {answer?.comparisons.map((each) => (
            <a key={each.id} class="tried" href={triesPath(each.id)}>
              <strong dir="auto">{each.prompt}</strong>
              <span>
                {standingOf(each)}, {age(each.atMs)}
              </span>
            </a>
          ))}
        </div>
      </div>
    </section>
  );
}

function standingOf({ stage, kept, ways = [] }: Comparison) {
  if (stage === "closed") return kept ? `Kept way ${kept} of ${ways.length}` : "Kept none";
  return `${ways.length} ways, ${stage === "clearing" ? "being cleared away" : "none kept yet"}`;
}
