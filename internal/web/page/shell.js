// Commands to paste into a shell. A link chooses much of their text, so every word is quoted as it needs.

import { encode, pairsOf } from "./api.js";
import { server } from "./server.js";

/** @param {string} word */
function quote(word) {
  if (/^[\w@+:,./-]+$/.test(word)) return word;
  if (!/\p{C}/u.test(word)) return `'${word.replaceAll("'", "'\\''")}'`;
  return `$'${word.replace(/[\\']/g, "\\$&").replace(/[\p{C}!]/gu, (sign) => (sign === "!" ? "\\x21" : encode(sign).replaceAll("%", "\\x")))}'`;
}

/**
 * A command that works on the same totals as the server.
 * @param {string} program
 * @param {string[]} words
 */
export const command = (program, ...words) => [program, ...[...server.flags, ...words].map(quote)].join(" ");

/**
 * The command that gives a question's answer.
 * @param {Question} question
 */
export function commandOf({ job, kind, parameters }) {
  const flags = pairsOf(parameters).flatMap(([name, value]) => (["total", "counts"].includes(name) ? [`--${name}`] : [name === "n" ? "-n" : `--${name}`, value]));
  return command(`query ${kind}`, "--job", job, ...flags);
}
