import { useLayoutEffect } from "preact/hooks";
import { Icon, type IconName } from "./Icon";

export interface Command {
  name: string;
  icon: IconName;
  run: () => void;
  key?: string;
  detail?: string;
}

/** The commands of the views that are drawn. */
export const commandsInView = new Set<(Command | false | undefined)[]>();

export function useCommands(offered: (Command | false | undefined)[]) {
  useLayoutEffect(() => {
    commandsInView.add(offered);
    return () => void commandsInView.delete(offered);
  });
}

export function CommandLine({ command: { icon, name, detail, key } }: { command: Command }) {
  return (
    <>
      <Icon name={icon} />
      <bdi>{name}</bdi>
      {detail && <small dir="auto">{detail}</small>}
      {key && <kbd aria-hidden="true">{key}</kbd>}
    </>
  );
}
