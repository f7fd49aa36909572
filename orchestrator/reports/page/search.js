"use strict";
// Which issues a search means. Every term must match: a word, a "quoted phrase", a CWE or the short name of one.

const SHORT_NAMES = {
  xss: [79, 80, 83, 87],
  sqli: [89, 564],
  nosqli: [943],
  rce: [77, 78, 94, 95, 502, 917, 1336],
  ssti: [1336],
  ssrf: [918],
  csrf: [352],
  xsrf: [352],
  xxe: [611, 776],
  lfi: [22, 98],
  rfi: [98],
  idor: [639],
  redos: [1333],
  dos: [400, 770, 1333],
  toctou: [367],
  cors: [942],
  crlf: [93, 113],
};

const normal = (text) => text.toLowerCase().replaceAll("`", "").replace(/\s+/g, " ");

function searchable(issue) {
  const lines = [...issue.details, ...issue.members.flat()].map(([, text]) => text);
  const parts = [issue.id, issue.title, issue.place, issue.rule, issue.excerpt, issue.trace, issue.labels, issue.sources];
  return (issue.searchable ??= [...parts, ...lines].map((part) => normal(String(part))).join("\n"));
}

function termMatcher(term) {
  const cwe = term.match(/^cwe[-: ]?0*(0|[1-9]\d*)$/);
  if (!cwe && !Object.hasOwn(SHORT_NAMES, term)) return (text) => text.includes(term);
  const numbers = cwe ? [cwe[1]] : SHORT_NAMES[term];
  const pattern = new RegExp(`cwe-0*(${numbers.join("|")})(?!\\d)` + (cwe ? "" : `|(?<![a-z])${term}(?![a-z])`));
  return (text) => pattern.test(text);
}

function searchMatcher(query) {
  // A phrase whose closing quote is not typed yet runs to the end.
  const found = normal(query).replace(/[“”„]/g, '"').matchAll(/"([^"]*)"?|cwe \d+|\S+/g);
  const matchers = [...found].map(([whole, phrase]) => termMatcher((phrase ?? whole).trim()));
  return (issue) => matchers.every((matches) => matches(searchable(issue)));
}
