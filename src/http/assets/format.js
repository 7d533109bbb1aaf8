// Numbers, sizes and durations for people.

const grouped = new Intl.NumberFormat("en");
const compacted = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number | string} value */
export function count(value) {
  return grouped.format(Number(value));
}

/** @param {number} value */
export function compact(value) {
  return compacted.format(value);
}

/**
 * Exact while that is short.
 * @param {number} value
 */
export function brief(value) {
  return value < 100_000
    ? count(value < 10 ? value.toFixed(1) : Math.round(value))
    : compact(value);
}

/**
 * @param {number | string} value
 * @param {string} noun
 */
export function plural(value, noun) {
  return `${count(value)} ${noun}${Number(value) === 1 ? "" : "s"}`;
}

/** @param {number | string} value */
export function bytes(value) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  const power = Math.floor(Math.log2(Math.max(Number(value), 1)) / 10);
  const scaled = Number(value) / 1024 ** power;
  return `${Number(scaled.toFixed(scaled < 100 ? 1 : 0))} ${units[power]}`;
}

/**
 * In its two largest units.
 * @param {number | string} seconds
 */
export function duration(seconds) {
  const whole = Math.ceil(Number(seconds));
  const parts = [whole / 86400, (whole / 3600) % 24, (whole / 60) % 60, whole % 60].map(Math.floor);
  const first = parts.findIndex(Boolean);
  const words = parts.map((part, index) => (part ? part + "dhms"[index] : ""));
  return first < 0
    ? "0s"
    : words
        .slice(first, first + 2)
        .join(" ")
        .trim();
}

/** @param {string} word */
export function capitalized(word) {
  return word.charAt(0).toUpperCase() + word.slice(1);
}
