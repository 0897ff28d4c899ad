const PATHS = {
  alert: "M12 4l9 16H3zM12 10v4M12 17v.1",
  archive: "M3 5h18v4H3zM5 9v10h14V9M10 13h4",
  back: "M15 5l-7 7 7 7",
  bell: "M6 16v-5a6 6 0 0 1 12 0v5l2 2H4zM10 21h4",
  branch: "M7 4v16M17 6v2c0 5-10 3-10 8",
  chart: "M5 20v-8M12 20V4M19 20V9",
  chat: "M4 5h16v11H10l-5 4v-4H4z",
  check: "M5 13l4 4L19 7",
  checks: "M2 13l4 4L16 7M12 16l1 1L23 7",
  clock: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M12 7v5l3 2",
  close: "M6 6l12 12M18 6L6 18",
  diff: "M12 4v10M7 9h10M7 19h10",
  down: "M5 9l7 7 7-7",
  edit: "M4 20l1-4L16 5l3 3L8 19zM14 7l3 3",
  folder: "M3 6h6l2 2h10v11H3z",
  home: "M4 11l8-7 8 7v9H4zM10 20v-6h4v6",
  image: "M4 5h16v14H4zM4 16l5-5 4 4 3-2 4 3",
  inbox: "M3 13l3-8h12l3 8v6H3zM3 13h5l1 3h6l1-3h5",
  list: "M4 6h16M4 12h16M4 18h10",
  lock: "M6 11h12v9H6zM9 11V8a3 3 0 0 1 6 0v3",
  machine: "M3 5h18v11H3zM8 20h8M12 16v4",
  mail: "M3 6h18v12H3zM3 7l9 6 9-6",
  more: "M5 11.5a.5.5 0 1 0 .01 0M12 11.5a.5.5 0 1 0 .01 0M19 11.5a.5.5 0 1 0 .01 0",
  phone: "M7 3h10v18H7zM11 18h2",
  pin: "M9 4h6l-1 6 4 4H6l4-4zM12 14v7",
  plus: "M12 5v14M5 12h14",
  running: "M12 4a8 8 0 1 1-8 8",
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14M16 16l5 5",
  shield: "M12 3l8 3v6c0 5-4 8-8 9-4-1-8-4-8-9V6z",
  sliders: "M4 7h16M4 17h16M9 4v6M15 14v6",
  stop: "M7 7h10v10H7z",
  tag: "M9 4L7 20M17 4l-2 16M4 9h17M3 15h17",
  terminal: "M4 6l6 6-6 6M13 18h7",
  undo: "M8 5l-4 4 4 4M4 9h11a5 5 0 0 1 0 10h-4",
  up: "M5 15l7-7 7 7",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
