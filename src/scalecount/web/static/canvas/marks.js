// What is drawn over the image: density, checked areas, zones, examples, outlines and points.
// The pen is in the image's pixels; `pixel` is one screen pixel in those units.

import { cornersOf, placeOf } from "../geometry.js";
import { state } from "../state.js";
import { drawDensity } from "./density.js";
import { drawOutlines, strokeOutlines } from "./outline-marks.js";
import { drawPlot } from "./plot-marks.js";
import { drawPoints } from "./points.js";
import { zoneHandles } from "./zone-tool.js";

const CHECKED = "#3dffb0";
const ZONE = "#19e6ff";
const LINE = "#ff8a2b";
const WHITE = "#ffffff";
const MOST_NAMES = 60;
const MOST_RINGS = 500;

function outline(pen, corners, colour, pixel, isClosed = true) {
  pen.beginPath();
  for (const [x, y] of corners) pen.lineTo(x, y);
  if (isClosed) pen.closePath();
  Object.assign(pen, { strokeStyle: colour, fillStyle: `${colour}1a`, lineWidth: 2 * pixel });
  pen.fill();
  pen.stroke();
}

function ring(pen, { x, y }, radius, pixel) {
  pen.beginPath();
  pen.arc(x, y, radius * pixel, 0, 2 * Math.PI);
  Object.assign(pen, { strokeStyle: WHITE, lineWidth: 2 * pixel }).stroke();
}

function drawHandles(pen, polygon, pixel) {
  for (const { x, y, isCorner } of zoneHandles(polygon)) {
    const half = (isCorner ? 5 : 3) * pixel;
    Object.assign(pen, {
      fillStyle: isCorner ? WHITE : ZONE,
      strokeStyle: "#000",
      lineWidth: pixel,
    });
    pen.fillRect(x - half, y - half, 2 * half, 2 * half);
    pen.strokeRect(x - half, y - half, 2 * half, 2 * half);
  }
}

function drawName(pen, name, [x, y], pixel) {
  pen.save();
  pen.transform(pixel, 0, 0, pixel, x, y);
  pen.font = "600 14px system-ui";
  Object.assign(pen, { strokeStyle: "#000", fillStyle: ZONE, lineWidth: 3, lineJoin: "round" });
  pen.strokeText(name, 8, 18);
  pen.fillText(name, 8, 18);
  pen.restore();
}

// The arrow points in: from left to right, for one who walks along the line.
function drawLine(pen, corners, pixel) {
  const [[x0, y0], [x1, y1]] = corners;
  pen.beginPath();
  for (const [x, y] of corners) pen.lineTo(x, y);
  pen.save();
  pen.transform(pixel, 0, 0, pixel, (x0 + x1) / 2, (y0 + y1) / 2);
  pen.rotate(Math.atan2(y1 - y0, x1 - x0));
  pen.moveTo(0, 0);
  pen.lineTo(0, 30);
  pen.moveTo(-8, 20);
  pen.lineTo(0, 30);
  pen.lineTo(8, 20);
  pen.restore();
  Object.assign(pen, { strokeStyle: "#000", lineWidth: 5 * pixel }).stroke();
  Object.assign(pen, { strokeStyle: LINE, lineWidth: 3 * pixel }).stroke();
}

// A tick across each end shows exactly where it lies.
function drawRuler(pen, line, label, pixel) {
  const [[x0, y0], [x1, y1]] = line;
  const turn = Math.atan2(y1 - y0, x1 - x0);
  const [across, down] = [-8 * pixel * Math.sin(turn), 8 * pixel * Math.cos(turn)];
  pen.beginPath();
  for (const [x, y] of line) pen.lineTo(x, y);
  for (const [x, y] of line) {
    pen.moveTo(x - across, y - down);
    pen.lineTo(x + across, y + down);
  }
  Object.assign(pen, { strokeStyle: "#000", lineWidth: 4 * pixel }).stroke();
  Object.assign(pen, { strokeStyle: ZONE, lineWidth: 2 * pixel }).stroke();
  drawName(pen, label, [(x0 + x1) / 2, (y0 + y1) / 2], pixel);
}

function drawFileZones(pen, zones, pixel) {
  pen.beginPath();
  for (const corners of zones.flatMap(({ rings }) => rings)) {
    pen.moveTo(...corners[0]);
    for (const [x, y] of corners) pen.lineTo(x, y);
  }
  Object.assign(pen, { strokeStyle: ZONE, lineWidth: 1.5 * pixel }).stroke();
  for (const { name, rings } of zones.length <= MOST_NAMES ? zones : []) {
    const topLeft = rings[0].reduce((a, b) => (a[0] + a[1] <= b[0] + b[1] ? a : b));
    drawName(pen, name, topLeft, pixel);
  }
}

export function drawMarks(pen, editor, colours, showsDensity) {
  const { viewer, sheet, preview, sketch } = editor;
  const pixel = 1 / viewer.scale;
  const { objects } = sheet.labels;
  const zones = sheet.labels.zones.map((zone, at) =>
    preview?.zone === at ? { ...zone, polygon: preview.polygon } : zone,
  );
  if (showsDensity) drawDensity(pen, sheet.active.points, viewer.bounds);
  for (const area of sheet.active.checked_areas) outline(pen, area, CHECKED, pixel);
  if (state.plot) drawPlot(pen, state.plot, editor);
  else drawFileZones(pen, sheet.fileZones, pixel);
  for (const { polygon } of zones) outline(pen, polygon, ZONE, pixel);
  for (const [at, { examples }] of objects.entries()) {
    for (const box of examples) outline(pen, cornersOf(box), colours[at], pixel);
  }
  if (editor.showsOutlines && sheet.outlines) {
    const layers = objects.map(({ points }, at) => ({
      outlines: sheet.outlines.ofAll(points),
      colour: colours[at],
    }));
    drawOutlines(pen, layers, viewer.bounds, pixel);
  }
  const { pointedAt } = editor;
  if (pointedAt) strokeOutlines(pen, [pointedAt], WHITE, 2.5, pixel);
  if (editor.showsPoints) {
    const layers = objects.map(({ points }, at) => ({ points, colour: colours[at] }));
    drawPoints(pen, layers, viewer.bounds, pixel);
  }
  const selected = editor.selectedPoints;
  if (selected.length <= MOST_RINGS) for (const point of selected) ring(pen, point, 8, pixel);
  else drawPoints(pen, [{ points: selected, colour: WHITE }], viewer.bounds, pixel);
  for (const { name, polygon } of zones) {
    if (["zone", "move"].includes(editor.tool) && !sketch.length) drawHandles(pen, polygon, pixel);
    drawName(pen, name, polygon[0], pixel);
  }
  for (const { name, corners } of sheet.labels.lines ?? []) {
    drawLine(pen, corners, pixel);
    drawName(
      pen,
      name,
      corners.reduce((a, b) => (a[1] <= b[1] ? a : b)),
      pixel,
    );
  }
  const [newRuler, { ruler }] = [preview?.ruler ?? editor.unmeasured, sheet.labels];
  if (newRuler) drawRuler(pen, newRuler, "", pixel);
  else if (ruler) drawRuler(pen, ruler.line, ruler.label, pixel);
  if (preview?.line) drawLine(pen, preview.line, pixel);
  if (sketch.length) outline(pen, sketch, WHITE, pixel, false);
  for (const [at, corner] of sketch.entries()) ring(pen, placeOf(corner), at ? 3 : 9, pixel);
  if (preview?.box) outline(pen, cornersOf(preview.box), WHITE, pixel);
  if (preview?.point) ring(pen, preview.point, 8, pixel);
}
