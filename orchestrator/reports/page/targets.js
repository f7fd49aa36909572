// A batch's table sorts by any column: figures with the largest first, names from A. A second click turns it round.

function sortTargets(heading) {
  const body = heading.closest("table").tBodies[0];
  const isText = "text" in heading.dataset;
  const ascending = heading.ariaSort ? heading.ariaSort === "descending" : isText;
  const value = (row) => row.cells[heading.cellIndex].dataset.value;
  const compare = (a, b) => (isText ? a.localeCompare(b, "en", { numeric: true }) : a - b);
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = ascending ? "ascending" : "descending";
  body.append(...worstFirst.toSorted((a, b) => compare(value(a), value(b)) * (ascending ? 1 : -1)));
}

const worstFirst = [...document.querySelectorAll("#targets tbody tr")];
for (const button of document.querySelectorAll("#targets th button")) {
  button.addEventListener("click", () => sortTargets(button.parentElement));
}
