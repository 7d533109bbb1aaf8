// Numbers, sizes, durations and text for people.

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

/** @type {Record<string, number>} */
const MILLISECONDS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };

/**
 * A word for each unit from the largest that it has, empty where that is zero.
 * @param {number} seconds
 */
function inUnits(seconds) {
  let rest = Math.round(seconds * 1000);
  const words = Object.entries(MILLISECONDS).map(([unit, size]) => {
    const amount = Math.floor(rest / size);
    rest -= amount * size;
    return amount ? amount + unit : "";
  });
  return words.some(Boolean) ? words.slice(words.findIndex(Boolean)) : ["0s"];
}

/**
 * A time that was measured, in its two largest units.
 * @param {number | string} seconds
 */
export function duration(seconds) {
  const words = inUnits(Math.floor(Number(seconds)));
  return words.slice(0, 2).join(" ").trim();
}

/** @param {number} seconds */
export function durationOrDash(seconds) {
  return seconds ? duration(seconds) : "–";
}

/**
 * A time that was set, in full. parseDuration takes it back.
 * @param {number | string} seconds
 */
export function exactDuration(seconds) {
  return inUnits(Number(seconds)).filter(Boolean).join(" ");
}

/**
 * The seconds in `30`, `0.5` or `1h 30m`. Undefined if the server could not take them exactly.
 * @param {string} text
 */
export function parseDuration(text) {
  const part = /(\d+(?:\.\d+)?|\.\d+) ?(ms|[dhms])\s*/g;
  const spelled = /^[\d.]+$/.test(text) ? `${text}s` : text;
  if (!spelled || spelled.replace(part, "")) return undefined;

  let total = 0;
  for (const [, amount, unit] of spelled.matchAll(part)) total += +amount * MILLISECONDS[unit];
  const isWhole = Math.abs(total - Math.round(total)) <= total * 4 * Number.EPSILON;
  return isWhole && total < 2 ** 32 * 1000 ? String(Math.round(total) / 1000) : undefined;
}

/**
 * Control codes and direction marks as signs, since they would hide, or reorder the text around.
 * @param {string} text
 */
export function visible(text) {
  const CONTROL_PICTURES = 0x2400;
  return text.replace(/[^\P{Cc}\t\r\n]|[\p{Bidi_Control}\u2028\u2029]/gu, (mark) => {
    const code = mark.charCodeAt(0);
    return mark < " "
      ? String.fromCharCode(CONTROL_PICTURES + code)
      : `‹U+${code.toString(16).toUpperCase().padStart(4, "0")}›`;
  });
}

/** @param {string} word */
export function capitalized(word) {
  return word.charAt(0).toUpperCase() + word.slice(1);
}
