// A job's bytes as text, JSON or hex.
import { h } from "./dom.js";

/** @import { Leaf } from "./dom.js" */

const BYTES_PER_LINE = 16;
const DEEPEST_INDENT = 32;
const JSON_TOKEN = /"(?:[^"\\]|\\.)*"(\s*:)?|\{\s*\}|\[\s*\]|[{}[\],]|[^\s{}[\],]+/g;

/** @param {Uint8Array} bytes */
export function asText(bytes) {
  return new TextDecoder().decode(bytes);
}

/**
 * Whether it is nearly all printable UTF-8, or from PHP's serialize(), which puts NULs in names.
 * @param {Uint8Array} bytes
 */
export function isText(bytes) {
  const text = new TextDecoder().decode(bytes, { stream: true }); // it may end within a character
  const oddities = text.match(/[^\P{Cc}\t\r\n]|\uFFFD/gu)?.length ?? 0;
  return /^[aOC]:\d+:[{"]/.test(text) || oddities <= text.length / 20;
}

/** @param {Uint8Array} bytes */
export function isJson(bytes) {
  try {
    JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
    return true;
  } catch {
    return false;
  }
}

/**
 * Lays out the source, token by token. Parsing it would round big numbers and drop repeated keys.
 * @param {Uint8Array} bytes that pass isJson
 */
export function asJson(bytes) {
  /** @type {Leaf[]} */
  const pieces = [];
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(depth, DEEPEST_INDENT))}`;

  for (const [token, colon] of asText(bytes).matchAll(JSON_TOKEN)) {
    if (token === "{" || token === "[") {
      depth++;
      pieces.push(token + newLine());
    } else if (token === "}" || token === "]") {
      depth--;
      pieces.push(newLine() + token);
    } else if (token === ",") {
      pieces.push(token + newLine());
    } else if (colon) {
      pieces.push(h("span", { class: "key" }, token.slice(0, -colon.length)), ": ");
    } else if ("{[".includes(token[0])) {
      pieces.push(token.replace(/\s/g, ""));
    } else {
      pieces.push(h("span", { class: token[0] === '"' ? "string" : "literal" }, token));
    }
  }
  return pieces;
}

/** @param {Uint8Array} bytes */
function hexPairs(bytes) {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join(" ");
}

/** @param {Uint8Array} bytes */
export function asHex(bytes) {
  const lines = [];
  for (let offset = 0; offset < bytes.length; offset += BYTES_PER_LINE) {
    const line = bytes.subarray(offset, offset + BYTES_PER_LINE);
    const pairs = hexPairs(line).padEnd(3 * BYTES_PER_LINE);
    const letters = String.fromCharCode(...line).replace(/[^ -~]/g, ".");
    lines.push(`${offset.toString(16).padStart(8, "0")}  ${pairs} ${letters}`);
  }
  return lines.join("\n");
}

/**
 * For one line of a list.
 * @param {number[]} numbers
 */
export function asPreview(numbers) {
  const bytes = Uint8Array.from(numbers);
  return isText(bytes) ? asText(bytes) : hexPairs(bytes);
}
