// One issue as elements. Its text is untrusted, and enters the page only as text nodes, through `element`.

const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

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

function prose(text) {
  return text.split(/`([^`\n]+)`/).map((piece, index) => (index % 2 ? element("code", "", piece) : piece));
}

function facts(lines) {
  const list = element("dl", "facts");
  for (const [label, text] of lines) {
    const term = element("dt", "", label);
    term.dataset.label = label;
    list.append(term, element("dd", "", ...(label === "Quote" ? [text] : prose(text))));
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
    const step = element("li", "", element("code", "muted", place), " ", ...prose(message));
    if (code) step.append(element("pre", "excerpt", element("span", "", code)));
    return step;
  });
  const list = element("ol", "trace", ...steps);
  list.ariaLabel = "Trace, from source to sink";
  return list;
}

function patch(diff) {
  const kinds = { "+": "added", "-": "removed" };
  return element("pre", "excerpt", ...diff.trimEnd().split("\n").map((line) => element("span", kinds[line[0]], line)));
}

function command(text) {
  const code = element("code", "", text);
  const button = element("button", "", "Copy");
  button.ariaLabel = `Copy ${text}`;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      // A page served over plain HTTP has no clipboard.
      getSelection().selectAllChildren(code);
      button.textContent = "Selected";
    }
  });
  return element("p", "command", code, button);
}

function body(issue) {
  const members = element("details", "members", element("summary", "", counted(issue.members.length, "finding")));
  for (const member of issue.members) members.append(facts(member));
  const parts = [
    issue.excerpt && excerpt(issue),
    issue.trace.length && trace(issue),
    facts([...issue.details, ...(issue.confidence ? [["Confidence", issue.confidence]] : [])]),
    issue.patch && patch(issue.patch),
    members,
    issue.commands.length && element("div", "commands", ...issue.commands.map(command)),
  ];
  return element("div", "body", ...parts.filter(Boolean));
}

function row(issue) {
  const marks = new Set([...issue.labels, issue.ruling, issue.patch && "has a patch"].filter(Boolean));
  const meta = element("span", "meta", ...[...marks].map(badge), element("span", "", issue.sources.join(", ")));
  if (issue.place) meta.prepend(element("code", "", issue.place));
  const title = element("span", "title", ...prose(issue.title));
  const head = element("summary", "", badge(issue.severity), title, element("code", "id", issue.id), meta);
  const node = element("details", "issue", head);
  node.dataset.state = issue.state;
  node.issue = issue;
  return node;
}

function setOpen(node, open) {
  if (open && node.childElementCount === 1) node.append(body(node.issue));
  node.open = open;
}
