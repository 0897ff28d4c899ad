import { memo } from "preact/compat";
import { useState } from "preact/hooks";
import { isEmbedded, Picture } from "../content/Picture";
import { Prompt, Reply } from "../content/Speech";
import { Work } from "../content/Work";
import type { Item, Locator, Raw } from "../gateway/shapes";
import { address } from "../state/route";
import { Thread, type Page } from "../state/transcript";
import { useAction, useStore } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Empty, Problem, Waiting } from "../ui/Notice";
import { Windowed } from "../ui/Windowed";
import { shortPath, sourceOf, statusOf, titleOf } from "../ui/words";
import { Heading } from "./Heading";
import { ThreadActions } from "./ThreadActions";

const ENDINGS: Record<string, string> = {
  failed: "This turn failed.",
  interrupted: "This turn was interrupted.",
  unfinished: "This turn has not finished.",
};

export function Transcript({ locator }: { locator: Locator }) {
  const thread = useStore(() => new Thread(locator), []);
  const row = thread.row.value;
  const pages = thread.pages.value;
  return (
    <section class="detail" aria-label="Transcript">
      <Heading title={row ? titleOf(row) : "Thread"} back={`/sessions${address.value.search}`}>
        {row && (
          <>
            <span title={row.cwd}>
              <Icon name="folder" /> {shortPath(row.cwd)}
            </span>
            {row.gitBranch && (
              <span>
                <Icon name="branch" /> {row.gitBranch}
              </span>
            )}
            <span dir="auto">{thread.label.value}</span>
            <span>{sourceOf(row)}</span>
            <span class={`status ${row.status}`}>{statusOf(row)}</span>
          </>
        )}
      </Heading>
      <Problem text={thread.problem.value} />
      {!pages && !thread.problem.value && <Waiting text="Loading the transcript…" />}
      {pages && (
        <Windowed
          label="Conversation"
          fromEnd
          blocks={pages}
          onNearStart={() => void thread.loadOlder()}
          before={thread.older.value && <Waiting text="Loading older turns…" />}
          after={
            !pages[0]?.items.length && (
              <Empty title="Nothing yet">This thread has no messages.</Empty>
            )
          }
          draw={(page) => <Items page={page} thread={thread} cwd={row?.cwd} />}
        />
      )}
      {row && <ThreadActions locator={locator} row={row} />}
    </section>
  );
}

const Items = memo(({ page, thread, cwd }: { page: Page; thread: Thread; cwd?: string }) => (
  <>
    {page.items.map((item) => (
      <div class="entry" key={item.id}>
        <Entry item={item} cwd={cwd} loadWhole={() => thread.whole(item, page)} />
        {page.endings.has(item.id) && <p class="remark">{ENDINGS[page.endings.get(item.id)!]}</p>}
      </div>
    ))}
  </>
));

function Entry(props: { item: Item; cwd?: string; loadWhole: () => Promise<Item> }) {
  const [whole, setWhole] = useState<Item>();
  const action = useAction();
  const { type, raw, text = "", truncated } = whole ?? props.item;
  const wholeRaw = async () => (truncated ? (await props.loadWhole()).raw : raw);
  const onlyImagesClipped = type === "userMessage" && !text.endsWith("clipped]");
  return (
    <>
      {type === "userMessage" ? (
        <Prompt text={text}>
          {imageUrls(raw).map((_, at) => (
            <Picture load={async () => imageUrls(await wholeRaw())[at]} />
          ))}
        </Prompt>
      ) : type === "agentMessage" ? (
        <Reply text={text} />
      ) : (
        <Work raw={raw} text={text} cwd={props.cwd} whole={wholeRaw} />
      )}
      {truncated && !onlyImagesClipped && (
        <button class="reveal" onClick={() => action.run(() => props.loadWhole().then(setWhole))}>
          Load the clipped part
        </button>
      )}
      <Problem text={action.error?.message} />
    </>
  );
}

const imageUrls = ({ content }: Raw) =>
  Array.isArray(content) ? content.map((part) => part?.url).filter(isEmbedded) : [];
