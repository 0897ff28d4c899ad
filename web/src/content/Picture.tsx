import { useState } from "preact/hooks";
import type { ItemView } from "../gateway/protocol";
import { useAction } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Problem } from "../ui/Notice";

const EMBEDDED = /^data:image\/(png|jpeg|gif|webp);base64,/;

/** An item's images are not in its view, which only says where in the raw item each is. */
export function Pictures({ view, loadRaw }: { view: ItemView; loadRaw: () => Promise<unknown> }) {
  const load = async (path: (string | number)[]) => {
    const found = String(path.reduce((part, key) => Object(part)[key], await loadRaw()));
    return found.startsWith("data:") ? found : `data:image/png;base64,${found}`;
  };
  return (
    <>
      {view.images?.map((path) => (
        <Picture load={() => load(path)} />
      ))}
    </>
  );
}

export function Picture({ load }: { load: () => Promise<string> }) {
  const [url, setUrl] = useState("");
  const action = useAction();
  if (EMBEDDED.test(url)) return <img class="picture" src={url} alt="Attached to the message" />;
  return (
    <>
      <button class="reveal" onClick={() => action.run(() => load().then(setUrl))}>
        <Icon name="image" /> Show image
      </button>
      <Problem
        text={url ? "Only PNG, JPEG, GIF and WebP images are shown." : action.error?.message}
      />
    </>
  );
}
