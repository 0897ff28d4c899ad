import { useState } from "preact/hooks";
import { useAction } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Problem } from "../ui/Notice";

const EMBEDDED = /^data:image\/(png|jpeg|gif|webp);base64,/;

export const isEmbedded = (url: unknown): url is string =>
  typeof url === "string" && EMBEDDED.test(url);

export function Picture({ load }: { load: () => Promise<unknown> }) {
  const [url, setUrl] = useState<unknown>();
  const action = useAction();
  if (isEmbedded(url)) return <img class="picture" src={url} alt="Attached to the message" />;
  return (
    <>
      <button class="reveal" onClick={() => action.run(() => load().then(setUrl))}>
        <Icon name="image" /> Show image
      </button>
      <Problem text={action.error?.message} />
    </>
  );
}
