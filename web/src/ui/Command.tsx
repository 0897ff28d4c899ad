import { Icon, type IconName } from "./Icon";

export interface Command {
  name: string;
  icon: IconName;
  run: () => void;
  key?: string;
  detail?: string;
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
