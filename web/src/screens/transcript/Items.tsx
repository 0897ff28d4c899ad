// One page of a thread's items, in a transcript or at the start of a full branch.

import { memo } from "preact/compat";
import { useState } from "preact/hooks";
import { Found } from "../../content/Marked";
import { Prompt, Reply } from "../../content/Messages";
import { Pictures } from "../../content/Picture";
import { Step } from "../../content/Step";
import type { Item } from "../../gateway/protocol";
import { useAction } from "../../ui/hooks";
import { Icon } from "../../ui/Icon";
import { Problem } from "../../ui/Notice";
import type { Page } from "./pages";
import type { Reading } from "./reading";

const ENDINGS: Record<string, string> = {
  failed: "This turn failed.",
  interrupted: "This turn was interrupted.",
  unfinished: "This turn has not finished.",
};

const CLIPPED = "[… clipped]";

interface Props {
  page: Page;
  reading: Reading;
  /** The item that a search found, with nothing clipped, and its matching words. */
  found?: Item;
  words?: string[];
  cwd?: string;
  /** The page's last item is not the end of its turn. */
  goesOn?: boolean;
  onBranch?: (turnId?: string) => void;
}

export const Items = memo(({ page, reading, found, words = [], cwd, goesOn, onBranch }: Props) => (
  <>
    {page.items.map((item) => {
      const loadWhole = () => reading.whole(item, page);
      const ending = !(goesOn && item === page.items.at(-1)) && page.endings.get(item.id);
      return (
        <div class="entry" key={item.id}>
          {item.id === found?.id && item.turnId === found.turnId ? (
            <Found words={words}>
              <Entry
                item={item.truncated ? found : item}
                cwd={cwd}
                loadWhole={loadWhole}
                unfolded
              />
            </Found>
          ) : (
            <Entry item={item} cwd={cwd} loadWhole={loadWhole} />
          )}
          {ending && ENDINGS[ending.status] && (
            <p class="remark">
              {ENDINGS[ending.status]} <bdi>{ending.error}</bdi>
            </p>
          )}
          {ending && ending.status !== "unfinished" && onBranch && (
            <button class="quiet branch-here" onClick={() => onBranch(item.turnId)}>
              <Icon name="branch" /> Branch from here
            </button>
          )}
        </div>
      );
    })}
  </>
));

interface EntryProps {
  item: Item;
  cwd?: string;
  unfolded?: boolean;
  loadWhole: () => Promise<Item>;
}

function Entry(props: EntryProps) {
  const [whole, setWhole] = useState<Item>();
  const action = useAction();
  const { view, raw, text = "", truncated } = whole ?? props.item;
  const wholeRaw = async () => (truncated ? (await props.loadWhole()).raw : raw);
  // Only an unknown step shows its raw form, and an image has a button of its own.
  const showsClipped =
    truncated &&
    ((view?.kind ?? "other") === "other" || JSON.stringify([text, view]).includes(CLIPPED));
  return (
    <>
      {view?.kind === "prompt" ? (
        <Prompt text={text}>
          <Pictures view={view} loadRaw={wholeRaw} />
        </Prompt>
      ) : view?.kind === "reply" ? (
        <Reply text={text} />
      ) : (
        <Step
          key={whole ? "whole" : "clipped"} // So that it opens on what was asked for.
          view={view}
          raw={raw}
          text={text}
          cwd={props.cwd}
          unfolded={props.unfolded || !!whole}
          wholeRaw={wholeRaw}
        />
      )}
      {showsClipped && (
        <button class="reveal" onClick={() => action.run(() => props.loadWhole().then(setWhole))}>
          Load the clipped part
        </button>
      )}
      <Problem text={action.error?.message} />
    </>
  );
}
