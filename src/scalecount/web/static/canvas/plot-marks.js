// What is drawn over a plot that is being checked. The ground around it is dimmed.

import { drawPoints } from "./points.js";

const SHADE = "#10141a8c";
const OUTSIDE = "#c4ccd6";

function trace(pen, rings) {
  for (const corners of rings) {
    pen.moveTo(...corners[0]);
    for (const [x, y] of corners) pen.lineTo(x, y);
    pen.closePath();
  }
}

export function drawPlot(pen, plot, { viewer, showsPoints }) {
  const pixel = 1 / viewer.scale;
  if (showsPoints)
    drawPoints(pen, [{ points: plot.around, colour: OUTSIDE }], viewer.bounds, pixel);
  pen.beginPath();
  pen.rect(0, 0, plot.width, plot.height);
  trace(pen, plot.rings);
  Object.assign(pen, { fillStyle: SHADE }).fill("evenodd");
  pen.beginPath();
  trace(pen, plot.rings);
  Object.assign(pen, { strokeStyle: "#000", lineWidth: 4 * pixel, lineJoin: "round" }).stroke();
  Object.assign(pen, { strokeStyle: "#fff", lineWidth: 2 * pixel }).stroke();
}
