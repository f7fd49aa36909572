// The list of issues. The address is its only state: `#ID?severity=BLOCKER` holds the open issue and the filters.

const PAGE_SIZE = 100;
const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const issues = JSON.parse(byId("data").textContent);
const facets = {
  severity: (issue) => [issue.severity],
  state: (issue) => [issue.state],
  ruling: (issue) => [issue.ruling ?? "no ruling"],
  folder: (issue) => [...issue.file.matchAll(/\//g)].map((slash) => issue.file.slice(0, slash.index + 1)),
  source: (issue) => issue.sources,
  baseline: (issue) => (issue.baseline ? [issue.baseline] : []),
};
const groupings = new Map([["rule", (issue) => issue.rule], ["file", (issue) => issue.file || "No file"]]);
const controls = ["search", ...Object.keys(facets), "group"];
let matching = [];
let groups = new Map();
let rows = [];
let isTyping = false;

function readAddress() {
  const [, at, query] = location.hash.match(/^#?([^?]*)\??(.*)/);
  const given = new URLSearchParams(`${query}&at=${at}`);
  return Object.fromEntries(["at", ...controls].map((name) => [name, given.get(name) ?? ""]));
}

function writeAddress(changes, { replace = false } = {}) {
  const { at, ...chosen } = { ...readAddress(), ...changes };
  const query = String(new URLSearchParams(Object.entries(chosen).filter(([, value]) => value)));
  const hash = `#${encodeURIComponent(at)}${query && "?"}${query}`;
  if (hash !== (location.hash || "#")) history[replace ? "replaceState" : "pushState"](null, "", hash);
}

function tally(values) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return counts;
}

function fillFacet(name, chosen, candidates) {
  const counts = tally(candidates.flatMap(facets[name]));
  const known = [...new Set(issues.flatMap(facets[name]))];
  if (name === "folder") known.sort();
  const values = new Set([...known, chosen].filter(Boolean));
  const options = [...values].map((value) => new Option(`${value} (${number(counts.get(value) ?? 0)})`, value));
  byId(name).replaceChildren(new Option("All", ""), ...options);
  byId(name).parentElement.hidden = [...values].every((value) => value === "no ruling") && !chosen;
}

function filter() {
  const state = readAddress();
  const found = issues.filter(searchMatcher(state.search));
  const chosen = Object.keys(facets).filter((name) => state[name]);
  const passing = (names) => found.filter((issue) => names.every((name) => facets[name](issue).includes(state[name])));
  for (const name of Object.keys(facets)) fillFacet(name, state[name], passing(chosen.filter((other) => other !== name)));
  for (const name of controls) if (byId(name).value !== state[name]) byId(name).value = state[name];
  for (const tile of all(".tiles button")) tile.ariaPressed = String(tile.value === state.severity);
  byId("clear").hidden = !chosen.length && !state.search;
  byId("choose").textContent = chosen.length ? `Filters (${chosen.length})` : "Filters";
  matching = passing(chosen);
  groups = new Map();
  if (groupings.has(state.group)) {
    const grouped = Map.groupBy(matching, groupings.get(state.group));
    matching = [...grouped.values()].flat();
    groups = new Map([...grouped].map(([name, members]) => [members[0], [name, members.length]]));
  }
  rows = [];
  byId("list").replaceChildren();
  showUpTo(PAGE_SIZE);
}

function showUpTo(count) {
  for (const issue of matching.slice(rows.length, count)) {
    if (groups.has(issue)) {
      const [name, size] = groups.get(issue);
      byId("list").append(element("h3", "group", element("code", "", name), " ", element("span", "muted", counted(size, "issue"))));
    }
    rows.push(byId("list").appendChild(row(issue)));
  }
  const total = counted(issues.length, "issue");
  const matched = matching.length === issues.length ? total : `${number(matching.length)} of ${total}`;
  byId("count").textContent = rows.length < matching.length ? `${matched}; the first ${number(rows.length)} are shown` : matched;
  byId("more").hidden = rows.length === matching.length;
}

function choose(changes, options) {
  writeAddress({ at: "", ...changes }, options);
  byId("missing").hidden = true;
  filter();
}

const noFilters = () => Object.fromEntries(["search", ...Object.keys(facets)].map((name) => [name, ""]));

function followAddress() {
  isTyping = false;
  filter();
  const { at } = readAddress();
  const section = all("main > section").find((each) => each.id === at);
  const named = at && !section ? issues.filter((issue) => issue.id.startsWith(at)) : [];
  byId("missing").hidden = Boolean(!at || section || named.length === 1);
  byId("missing").textContent = `${named.length ? "Several issues" : "No issue"} of this report ${named.length ? "have" : "has"} the id ${at}.`;
  section?.scrollIntoView();
  if (named.length !== 1) return;
  if (!matching.includes(named[0])) choose({ at, ...noFilters() }, { replace: true });
  const index = matching.indexOf(named[0]);
  showUpTo((Math.floor(index / PAGE_SIZE) + 1) * PAGE_SIZE);
  setOpen(rows[index], true);
  rows[index].firstChild.focus({ preventScroll: true });
  rows[index].scrollIntoView();
}

function toggleIssue(event) {
  const node = event.target.closest(".issue > summary")?.parentElement;
  if (!node) return;
  event.preventDefault();
  setOpen(node, !node.open);
  if (node.open || node.issue.id.startsWith(readAddress().at)) {
    writeAddress({ at: node.open ? node.issue.id : "" }, { replace: true });
  }
}

function openForPrinting() {
  showUpTo(matching.length);
  const closed = [...rows, ...all("details.fold")].filter((node) => !node.open);
  const setAll = (open) => closed.forEach((node) => (node.issue ? setOpen(node, open) : (node.open = open)));
  setAll(true);
  addEventListener("afterprint", () => setAll(false), { once: true });
}

function switchTheme() {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
}

// On a narrow screen a table's rows are stacked, and each cell names its column.
for (const table of all("table")) {
  const columns = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
  for (const cell of table.querySelectorAll("td")) cell.dataset.column = columns[cell.cellIndex];
}
byId("filters").hidden = issues.length === 0;
byId("filters").addEventListener("input", ({ target }) => {
  // A search is one step of the history, not one for each letter.
  choose({ [target.id]: target.value }, { replace: isTyping && target.id === "search" });
  isTyping = target.id === "search";
});
byId("clear").addEventListener("click", () => {
  choose(noFilters());
  byId("search").focus({ preventScroll: true });
});
byId("choose").addEventListener("click", ({ target }) => {
  target.ariaExpanded = String(target.ariaExpanded !== "true");
});
for (const tile of all(".tiles button")) {
  tile.addEventListener("click", () => {
    choose({ ...noFilters(), ...(tile.ariaPressed === "true" ? {} : { severity: tile.value, state: "open" }) });
  });
}
for (const link of all("a[href^='#']")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    writeAddress({ at: link.hash.slice(1) });
    byId(link.hash.slice(1)).scrollIntoView();
  });
}
byId("list").addEventListener("click", toggleIssue);
byId("more").addEventListener("click", () => {
  const firstNew = rows.length;
  showUpTo(2 * firstNew);
  rows[firstNew].firstChild.focus();
});
byId("theme").hidden = false;
byId("theme").addEventListener("click", switchTheme);
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.ctrlKey && !event.metaKey && !event.target.matches("input, select")) {
    event.preventDefault();
    byId("search").focus();
  }
});
addEventListener("beforeprint", openForPrinting);
addEventListener("popstate", followAddress);
followAddress();
