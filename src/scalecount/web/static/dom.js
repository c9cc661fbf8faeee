// Finding, making and updating the page's elements.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

// What a person is typing is never overwritten.
export function setValue(input, value) {
  if (input !== document.activeElement) input.value = value;
}

// Rows are updated in place, so that a row keeps the focus and a click on it is never lost.
export function showRows(list, items, makeRow, updateRow) {
  while (list.children.length > items.length) list.lastChild.remove();
  while (list.children.length < items.length) list.append(makeRow(list.children.length));
  const rows = [...list.children];
  for (const [at, item] of items.entries()) updateRow(rows[at], item, at);
}

export function showLines(list, lines) {
  showRows(list, lines, () => element("li"), setText);
}

// Each of the `options` has a `value` and a `text`.
export function showOptions(select, options, chosen) {
  showRows(
    select,
    options,
    () => element("option"),
    (option, { value, text }) => {
      option.value = value;
      setText(option, text);
    },
  );
  if (select.value !== chosen) select.value = chosen;
}

export function download(blob, name) {
  const link = element("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
