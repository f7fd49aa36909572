"use strict";
// Issue text is untrusted. It enters the page only as text nodes, through `element`.

const PAGE_SIZE = 100;
const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const issues = JSON.parse(byId("data").textContent);
const facets = {
  severity: (issue) => [issue.severity],
  state: (issue) => [issue.state],
  source: (issue) => issue.sources,
  baseline: (issue) => (issue.baseline ? [issue.baseline] : []),
};
let matching = issues;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function badge(word) {
  const node = element("span", "badge", word);
  node.dataset.tone = word;
  return node;
}

function facts(lines) {
  const list = element("dl", "facts");
  for (const [label, text] of lines) {
    const term = element("dt", "", label);
    term.dataset.label = label;
    list.append(term, element("dd", "", text));
  }
  return list;
}

function excerpt(issue) {
  const block = element("pre", "excerpt");
  issue.excerpt.replace(/\n$/, "").split("\n").forEach((text, index) => {
    const line = issue.excerptLine ? issue.excerptLine + index : null;
    const row = element("span", line && line === issue.line ? "cited" : "", text);
    if (line) row.dataset.line = line;
    block.append(row);
  });
  return block;
}

function trace(issue) {
  const steps = issue.trace.map(([place, message, code]) => {
    const step = element("li", "", element("code", "muted", place), " ", message);
    if (code) step.append(element("pre", "excerpt", element("span", "", code)));
    return step;
  });
  const list = element("ol", "trace", ...steps);
  list.ariaLabel = "Trace, from source to sink";
  return list;
}

function body(issue) {
  const count = issue.members.length;
  const members = element("details", "members", element("summary", "", `${number(count)} finding${count === 1 ? "" : "s"}`));
  for (const member of issue.members) members.append(facts(member));
  const code = issue.excerpt ? [excerpt(issue)] : [];
  if (issue.trace.length) code.push(trace(issue));
  const confidence = issue.confidence ? [["Confidence", issue.confidence]] : [];
  return element("div", "body", ...code, facts([...issue.details, ...confidence, ["Id", issue.id]]), members);
}

function row(issue) {
  const meta = element("span", "meta", ...issue.labels.map(badge), issue.sources.join(", "));
  if (issue.place) meta.prepend(element("code", "", issue.place));
  const head = element("summary", "", badge(issue.severity), element("span", "title", issue.title), meta);
  const node = element("details", "issue", head);
  node.dataset.state = issue.state;
  node.addEventListener("toggle", () => node.append(body(issue)), { once: true });
  return node;
}

function showMore(limit = PAGE_SIZE) {
  const list = byId("list");
  for (const issue of matching.slice(list.childElementCount, list.childElementCount + limit)) list.append(row(issue));
  const shown = list.childElementCount;
  const total = `${number(issues.length)} issue${issues.length === 1 ? "" : "s"}`;
  const matched = matching.length === issues.length ? total : `${number(matching.length)} of ${total}`;
  byId("count").textContent = shown < matching.length ? `${matched}; the first ${number(shown)} are shown` : matched;
  byId("more").hidden = shown === matching.length;
}

function searchable(issue) {
  const lines = [...issue.details, ...issue.members.flat()].map(([, text]) => text);
  return [issue.id, issue.title, issue.place, issue.excerpt, issue.trace, issue.labels, issue.sources, lines].join("\n").toLowerCase();
}

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = Object.entries(facets).map(([name, values]) => [byId(name).value, values]).filter(([value]) => value);
  matching = issues.filter(
    (issue) =>
      chosen.every(([value, values]) => values(issue).includes(value)) &&
      words.every((word) => (issue.searchable ??= searchable(issue)).includes(word)),
  );
  byId("list").replaceChildren();
  showMore();
}

function fillFacet(name, values) {
  const counts = new Map();
  for (const value of issues.flatMap(values)) counts.set(value, (counts.get(value) ?? 0) + 1);
  for (const [value, count] of counts) byId(name).append(new Option(`${value} (${number(count)})`, value));
  byId(name).parentElement.hidden = counts.size === 0;
}

function switchTheme() {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
}

for (const [name, values] of Object.entries(facets)) fillFacet(name, values);
byId("filters").hidden = issues.length === 0;
byId("filters").addEventListener("input", filter);
byId("more").addEventListener("click", () => {
  const firstNew = byId("list").childElementCount;
  showMore(Math.max(PAGE_SIZE, firstNew));
  byId("list").children[firstNew].firstChild.focus();
});
byId("theme").hidden = false;
byId("theme").addEventListener("click", switchTheme);
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.ctrlKey && !event.metaKey && !event.target.matches("input, select")) {
    event.preventDefault();
    byId("search").focus();
  }
});
addEventListener("beforeprint", () => showMore(matching.length));
filter();
