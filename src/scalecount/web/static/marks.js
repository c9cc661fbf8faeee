// What is drawn over the image: density, checked areas, zones and points.
// The pen is in the image's pixels; `pixel` is one screen pixel in those units.

const COLOURS = { sure: "#ffe600", unsure: "#ff6a3d", yours: "#3dffb0" };
const UNSURE_BELOW = 0.6;
const MOST_ROUND_MARKS = 2500;
const HEAT_CELLS = 160;
const BLUR_PASSES = 6;

const kindOf = ({ score }) => (score === null ? "yours" : score < UNSURE_BELOW ? "unsure" : "sure");

// The density of the part in view, on a grid that is fixed to the image so that it pans with it.
function drawDensity(pen, points, { left, top, right, bottom }) {
  const cell = 2 ** Math.max(2, Math.round(Math.log2((right - left) / HEAT_CELLS)));
  const [x0, y0] = [left, top].map((edge) => Math.floor(edge / cell) * cell);
  const [columns, rows] = [right - x0, bottom - y0].map((side) => Math.ceil(side / cell) + 1);
  let sums = new Float32Array(columns * rows);
  for (const { x, y } of points) {
    const [column, row] = [Math.floor((x - x0) / cell), Math.floor((y - y0) / cell)];
    if (column >= 0 && column < columns && row >= 0 && row < rows) sums[row * columns + column]++;
  }
  for (let pass = 0; pass < BLUR_PASSES; pass++) {
    sums = sums.map((sum, at, all) => sum + (all[at - columns] ?? 0) + (all[at + columns] ?? 0));
    sums = sums.map((sum, at, all) => sum + (at % columns ? all[at - 1] : 0) + ((at + 1) % columns ? all[at + 1] : 0));
  }
  const highest = sums.reduce((a, b) => Math.max(a, b), 1e-9);
  const pixels = new ImageData(columns, rows);
  sums.forEach((sum, at) => {
    const heat = Math.sqrt(sum / highest);
    pixels.data.set([120 + 270 * heat, 420 * heat - 170, 190 - 300 * heat, Math.min(150, 400 * heat)], 4 * at);
  });
  const map = new OffscreenCanvas(columns, rows);
  map.getContext("2d").putImageData(pixels, 0, 0);
  pen.drawImage(map, x0, y0, columns * cell, rows * cell);
}

function outline(pen, corners, colour, pixel, closed = true) {
  pen.beginPath();
  for (const [x, y] of corners) pen.lineTo(x, y);
  if (closed) pen.closePath();
  Object.assign(pen, { strokeStyle: colour, fillStyle: `${colour}22`, lineWidth: 2 * pixel });
  pen.fill();
  pen.stroke();
}

function drawPoints(pen, points, { left, top, right, bottom }, pixel) {
  const shown = points.filter(({ x, y }) => x > left && x < right && y > top && y < bottom);
  if (shown.length > MOST_ROUND_MARKS) {
    const side = (shown.length > 10 * MOST_ROUND_MARKS ? 1.5 : 3) * pixel;
    for (const [kind, colour] of Object.entries(COLOURS)) {
      pen.fillStyle = colour;
      for (const point of shown) if (kindOf(point) === kind) pen.fillRect(point.x - side / 2, point.y - side / 2, side, side);
    }
    return;
  }
  Object.assign(pen, { strokeStyle: "#000", lineWidth: pixel });
  for (const point of shown) {
    pen.beginPath();
    pen.arc(point.x, point.y, Math.min(Math.max(0.2 * (point.size ?? Infinity), 2.5 * pixel), 5.5 * pixel), 0, 7);
    pen.fillStyle = COLOURS[kindOf(point)];
    pen.fill();
    pen.stroke();
  }
}

export function drawMarks(pen, viewer, sheet, tools, layers) {
  const pixel = 1 / viewer.scale;
  const { points, zones, checked_areas: areas } = sheet.labels;
  if (layers.density) drawDensity(pen, points, viewer.bounds);
  for (const area of areas) outline(pen, area, COLOURS.yours, pixel);
  for (const zone of zones) outline(pen, zone.polygon, "#19e6ff", pixel);
  if (layers.points) drawPoints(pen, points, viewer.bounds, pixel);
  if (tools.sketch.length) outline(pen, tools.sketch, "#ffffff", pixel, tools.tool !== "zone");
  const rings = tools.tool === "zone" ? tools.sketch.map(([x, y]) => ({ x, y })) : [tools.carried ?? tools.selected];
  for (const ring of rings.filter(Boolean)) {
    pen.beginPath();
    pen.arc(ring.x, ring.y, 9 * pixel, 0, 7);
    Object.assign(pen, { strokeStyle: "#fff", lineWidth: 2 * pixel }).stroke();
  }
  for (const { name, polygon: [[x, y]] } of zones) {
    pen.save();
    pen.transform(pixel, 0, 0, pixel, x, y);
    Object.assign(pen, { font: "600 14px system-ui", strokeStyle: "#000", fillStyle: "#19e6ff", lineWidth: 3 });
    pen.strokeText(name, 4, -6);
    pen.fillText(name, 4, -6);
    pen.restore();
  }
}
