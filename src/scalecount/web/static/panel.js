// The side panel's figures and lists for the open image.

import { $, element, figure } from "./page.js";

const without = (list, item) => list.filter((each) => each !== item);

function removeButton(what, onclick) {
  return element("button", { onclick, ariaLabel: `Remove ${what}` }, "✕");
}

function intervalText({ labels, summary, unsaved }) {
  const [low, high] = summary.interval;
  if (labels.checked) return "Checked by you";
  if (!labels.margin) return labels.points.length ? "Placed by you" : "Press Count, or add points yourself";
  const shift = unsaved ? labels.points.length - summary.count : 0;
  return `90% interval: ${figure(Math.max(0, low + shift))} to ${figure(high + shift)}`;
}

function zoneRow(sheet, zone) {
  const counted = sheet.summary.zones[zone.name];
  const name = element("input", { value: zone.name, maxLength: 200, ariaLabel: "Zone name" });
  name.onchange = () => {
    const renamed = { ...zone, name: name.value.trim() || zone.name };
    name.blur();
    sheet.edit({ zones: sheet.labels.zones.map((each) => (each === zone ? renamed : each)) });
  };
  const count = element("strong", {}, counted?.interval ? figure(counted.count) : "…");
  const interval = element("span", { className: "quiet" }, counted?.interval?.map(figure).join("–") ?? "");
  const remove = removeButton(zone.name, () => sheet.edit({ zones: without(sheet.labels.zones, zone) }));
  return element("li", {}, name, count, interval, remove);
}

export function showPanel(sheet) {
  const { labels } = sheet;
  $("count").textContent = figure(labels.points.length);
  if (!$("object").matches(":focus")) $("object").value = labels.object;
  $("interval").textContent = intervalText(sheet);
  $("checked").checked = labels.checked;
  $("undo").disabled = !sheet.past.length;
  $("redo").disabled = !sheet.future.length;
  $("saved").textContent = sheet.problem ? "Not saved" : sheet.unsaved ? "Saving…" : sheet.revision ? "Saved" : "";
  $("zone-section").hidden = !labels.zones.length;
  if (!$("zones").querySelector("input:focus")) $("zones").replaceChildren(...labels.zones.map((zone) => zoneRow(sheet, zone)));
  $("areas").replaceChildren(...labels.checked_areas.map((area, at) => {
    const name = `Checked area ${at + 1}`;
    const remove = () => sheet.edit({ checked_areas: without(sheet.labels.checked_areas, area) });
    return element("li", {}, element("span", {}, name), removeButton(name, remove));
  }));
  for (const option of $("format").querySelectorAll("[data-map]")) option.disabled = !sheet.georeferenced;
  if ($("format").selectedOptions[0].disabled) $("format").selectedIndex = 0;
}
