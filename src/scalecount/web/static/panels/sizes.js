// The sizes of the active object, and of the thing that is pointed at.

import { editor } from "../canvas/stage.js";
import { $, setText } from "../dom.js";
import { onRender, state } from "../state.js";
import { counted, figure, rounded } from "../words.js";
import { activeSummary } from "./objects.js";

const PIXELS = { name: "px", per_pixel: 1 };
const NO_OUTLINES = "These points have no outlines to measure. A count from examples draws them.";

const lengthIn = (unit, pixels) => `${rounded(pixels * unit.per_pixel)} ${unit.name}`;

function accountOf({ measured, cut, without_outline: bare }) {
  const leftOut = [
    cut && `${figure(cut)} cut by the border (dashed)`,
    bare && `${figure(bare)} without an outline`,
  ].filter(Boolean);
  const basis = measured ? `Equivalent diameters of ${counted(measured, "outline")}.` : "";
  return leftOut.length ? `${basis} Left out: ${leftOut.join(", and ")}.`.trim() : basis;
}

function showDistribution() {
  const sizes = state.sheet && activeSummary(state.sheet)?.distribution;
  $("percentiles").hidden = !sizes;
  for (const [at, id] of ["d10", "d50", "d90"].entries()) {
    setText($(id), sizes?.percentiles[at] ?? "—");
  }
  const without = state.sheet?.active.points.length ? NO_OUTLINES : "";
  setText($("size-account"), sizes ? accountOf(sizes) : without);
}

// In the unit of its object's distribution.
function measurementsOf(outline, { labels, outlines, summaries }) {
  const owner = labels.objects.find(({ points }) => outlines.ofAll(points).includes(outline));
  const unit = summaries.find(({ id }) => id === owner.id)?.distribution?.unit ?? PIXELS;
  const { area, diameter, length, width } = outline.measurements;
  return [
    `Diameter ${lengthIn(unit, diameter)}`,
    `length ${lengthIn(unit, length)}`,
    `width ${lengthIn(unit, width)}`,
    `area ${rounded(area * unit.per_pixel ** 2)} ${unit.name}²`,
    ...(outline.saved.cut ? ["cut by the border"] : []),
  ].join(" · ");
}

function showPointedAt() {
  const outline = editor.pointedAt;
  setText($("measurements"), outline ? measurementsOf(outline, editor.sheet) : "");
}

export function setUpSizes() {
  onRender(() => {
    showDistribution();
    showPointedAt();
  });
}
