// Line icons on a grid of 16. They adorn a text, and never stand for one.

import { svg } from "../lib/dom.mjs";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5";

const PATHS = {
  overview:
    "M1.5 6h4v4h-4zM10.5 2h4v4h-4zM10.5 10h4v4h-4zM5.5 8H8m2.5-4H8v8h2.5",
  activity: "M1.5 8.5h3l2-5.5 3 10 2-4.5h3",
  sessions: "M2 3.5h8M5 8h9M7.5 12.5H12",
  run: "M1.5 8h3l2-4h3l2 4h3M4.5 8l2 4h3l2-4",
  inbox: "M2 9l2-6h8l2 6v4H2zM2 9h3.5l1 2h3l1-2H14",
  letter: "M2 3.5h12v9H2zM2 4.5 8 9l6-4.5",
  agent: "M3 5.5h10V13H3zM8 5.5v-3M6 8.5v1.2M10 8.5v1.2M1 8.5V10M15 8.5V10",
  person: "M8 2.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5M3 14c0-5.3 10-5.3 10 0",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.4 10.4 14 14",
  check: "M3 8.5 6.5 12 13 4.5",
  cross: "M4 4l8 8M12 4l-8 8",
  alert: "M8 2 14.5 13.5h-13zM8 6.5v3M8 11.5v.1",
  info: `${RING}M8 7.5V11M8 5v.1`,
  clock: `${RING}M8 4.5V8l2.5 1.5`,
  stop: `${RING}M3.6 3.6l8.8 8.8`,
  pause: "M5.5 3v10M10.5 3v10",
  play: "M4.5 2.8v10.4L13 8z",
  retry: "M13.3 9.5A5.5 5.5 0 1 1 12.5 4.8M13 1.8v3.4H9.6",
  undo: "M5.5 2.5l-3 3 3 3M2.5 5.5h7a4 4 0 0 1 0 8H6",
  trash: "M2.5 4h11M6 4V2h4v2M4 4l.6 10h6.8L12 4",
  edit: "M2.5 13.5 3 10.5l8-8L13.5 5l-8 8z",
  copy: "M5.5 5.5h8v8h-8zM10.5 3.5v-1h-8v8h1",
  download: "M8 2v8M4.5 7 8 10.5 11.5 7M2.5 13.5h11",
  right: "M6 3.5 10.5 8 6 12.5",
  down: "M3.5 6 8 10.5 12.5 6",
  arrow: "M2.5 8h11M9.5 4l4 4-4 4",
  leave: "M6.5 2.5h-4v11h4M6.5 8H14M11 5l3 3-3 3",
  system: "M2 3h12v8H2zM8 11v3M5.5 14h5",
  light:
    "M8 5.2a2.8 2.8 0 1 0 0 5.6 2.8 2.8 0 0 0 0-5.6M8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1" +
    "M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7",
  dark: "M13.5 9.5A5.8 5.8 0 1 1 6.5 2.5a5 5 0 0 0 7 7z",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  return svg(
    "svg",
    { class: "icon", viewBox: "0 0 16 16", "aria-hidden": true },
    svg("path", { d: PATHS[name] }),
  );
}
