// Line icons on a grid of 24.

import { svg } from "./dom.js";

const RING = "M12 3a9 9 0 1 0 0 18a9 9 0 0 0 0-18";
const SHEET = "M14 3H7a2 2 0 0 0-2 2v14a2 2 0 0 0 2 2h10a2 2 0 0 0 2-2V8zM14 3v5h5";

const PATHS = {
  inbox: "M3 13l3-8h12l3 8v6H3zM3 13h5l1 3h6l1-3h5",
  runs: "M3 12h4l3-7l4 14l3-7h4",
  plugins: "M12 3l8 4v10l-8 4l-8-4V7zM4 7l8 4l8-4M12 11v10",
  overview: "M5 20v-8M12 20V4M19 20V9",
  call: "M5 7l5 5l-5 5M13 18h6",
  read: `${SHEET}M9 13h6M9 17h4`,
  write: "M4 20l1-5L16 4l4 4L9 19zM13 7l4 4",
  http: `${RING}M3 12h18M12 3c-5 5-5 13 0 18c5-5 5-13 0-18`,
  exec: "M7 5l12 7l-12 7z",
  continue: "M4 17l6-6l3 3l7-7M15 7h5v5",
  promote: "M12 20V5M6 11l6-6l6 6",
  remembered: "M6 4h12v17l-6-4l-6 4z",
  yes: "M5 13l4 4L19 7",
  no: "M6 6l12 12M18 6L6 18",
  info: `${RING}M12 11v5M12 8v0`,
  warning: "M12 4l9 16H3zM12 10v4M12 17v0",
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  back: "M15 5l-7 7l7 7",
  leave: "M10 4H5v16h5M10 12h11M17 8l4 4l-4 4",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  return svg(
    "svg",
    { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" },
    svg("path", { d: PATHS[name] }),
  );
}
