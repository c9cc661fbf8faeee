// Numbers and lists in sentences.

const NUMBERS = new Intl.NumberFormat("en");
const MEASURES = new Intl.NumberFormat("en", {
  minimumSignificantDigits: 3,
  maximumSignificantDigits: 3,
});

export const figure = (number) => NUMBERS.format(number);

// To three significant digits.
export const rounded = (number) => MEASURES.format(number);

export const counted = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;

export function listed(items, most = 4) {
  const rest = items.length > most ? [`${figure(items.length - most)} more`] : [];
  return new Intl.ListFormat("en-GB").format([...items.slice(0, most), ...rest]);
}

export const shortModelName = (name) => name.split("/").pop();

// The same for names that the server takes for one.
export const folded = (name) => name.normalize("NFKC").trim().toLowerCase();
