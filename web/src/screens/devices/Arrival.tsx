import { useState } from "preact/hooks";
import { may } from "../../gateway/connection";
import { recall, remember } from "../../gateway/storage";
import { lazy } from "../../ui/lazy";

const Welcome = lazy(async () => (await import("./Welcome")).Welcome);

/** Offers notifications, once, to a device that a link has logged in over HTTPS. */
export function Arrival() {
  const [, redraw] = useState<object>();
  const canBeTold = (may("write") || may("approvals")) && location.protocol === "https:";
  if (!canBeTold || !recall("token")?.startsWith("device-") || recall("welcomed")) return null;
  const close = () => {
    remember("welcomed", "1");
    redraw({});
  };
  return <Welcome close={close} />;
}
