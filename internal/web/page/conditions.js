// Conditions in the expression language, which is how the page filters, searches and charts.

/** @param {string} field */
export const quoteName = (field) => (/^(?!(?:and|or|not|in|as|true|false)$)[a-z_]\w*$/i.test(field) ? field : `\`${field.replaceAll("`", "``")}\``);

/** @param {string} text */
const quoteText = (text) => `"${text.replaceAll('"', '""')}"`;

/**
 * @param {string} field
 * @param {"=" | "!="} sign
 * @param {string} value
 */
export const comparison = (field, sign, value) => quoteName(field) + sign + quoteText(value);

/**
 * The reverse of comparison, or null for any other condition.
 * @param {string} condition
 */
export function parseComparison(condition) {
  const [found, bare, quoted = "", sign, value = ""] = /^(?:(\w+)|`((?:[^`]|``)+)`)(!?=)"((?:[^"]|"")*)"$/.exec(condition) ?? [];
  return found ? { field: bare ?? quoted.replaceAll("``", "`"), isEqual: sign === "=", value: value.replaceAll('""', '"') } : null;
}

/**
 * The condition that one of some fields contains a text, or is that text, in any letter case.
 * @param {string[]} fields
 * @param {string} text
 * @param {boolean} isWhole
 */
export function matching(fields, text, isWhole) {
  const plain = text.normalize().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return fields.map((field) => `${quoteName(field)}~${quoteText(isWhole ? `(?i)^${plain}$` : `(?i)${plain}`)}`).join(" or ");
}
