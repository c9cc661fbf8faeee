// Each object's colour, which is the same in all the folder's images.

import { state } from "./state.js";
import { folded } from "./words.js";

const PALETTE = [
  "#ffe600",
  "#ff5fd2",
  "#4da6ff",
  "#ff8a2b",
  "#7dff4d",
  "#c39bff",
  "#ff5252",
  "#ffffff",
];

// One for each object of the open image. No two of them share one while there are enough.
export function objectColours() {
  const own = state.sheet.labels.objects.map(({ object }) => object);
  const names = [...state.rows.values()].flatMap((row) =>
    row.name === state.name ? own : Object.keys(row.objects),
  );
  const order = [...new Set([...new Set([...names, ...own])].map(folded))];
  const taken = [];
  for (const name of own) {
    let at = order.indexOf(folded(name)) % PALETTE.length;
    while (taken.length < PALETTE.length && taken.includes(at)) at = (at + 1) % PALETTE.length;
    taken.push(at);
  }
  return taken.map((at) => PALETTE[at]);
}
