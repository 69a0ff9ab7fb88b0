"use strict";
// Sorting, searching and paging a table's own rows. A row that is not shown is kept out of the document.

const FIRST_PAGE = 100;
const NEXT_PAGE = 400;
const collator = new Intl.Collator(undefined, { numeric: true });

// Text reaches the page only through here and through textContent, so it is never read as markup.
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function button(...children) {
  return Object.assign(element("button", ...children), { type: "button" });
}

function formatCount(count) {
  return count.toLocaleString("en-US", count >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 });
}

function nameOf(row) {
  return row.querySelector("bdi").textContent;
}

// A search ignores case and accents.
function folded(text) {
  return text.normalize("NFKD").replace(/\p{Diacritic}/gu, "").toLowerCase();
}

// A date, or the first number in a cell, or NaN if it has neither.
function numberIn(cell) {
  const text = cell.textContent;
  if (/^\d{4}-\d\d-\d\d$/.test(text)) return Date.parse(text);
  return parseFloat(text.replace(/[,<>]/g, "").replace("∞", "Infinity"));
}

class Listing {
  // root holds a search box, a table and a pager. onSelect is called with the row whose name is selected.
  constructor(root, onSelect) {
    this.table = root.querySelector("table");
    this.search = root.querySelector(".search");
    this.status = root.querySelector(".pager span");
    this.more = root.querySelector(".pager button");
    this.headings = [...this.table.tHead.querySelectorAll("th")];
    this.sections = [...this.table.tBodies].map((body) => {
      const rows = [...body.rows];
      const heading = rows[0]?.matches(".section") ? [rows.shift()] : [];
      return { body, heading, rows, sorted: rows };
    });
    this.rows = this.sections.flatMap((section) => section.rows);
    this.foldedNames = null;

    for (const heading of this.headings) {
      heading.append(button(...heading.childNodes));
      heading.addEventListener("click", () => this.sortBy(heading));
    }
    this.headings[0].ariaSort = "ascending";
    this.search.addEventListener("input", () => this.show(FIRST_PAGE));
    this.more.addEventListener("click", () => this.showMore());
    this.table.addEventListener("click", (event) => {
      const name = event.target.closest("tbody .name");
      if (name) onSelect(name.parentElement);
    });
    this.show(FIRST_PAGE);
    this.table.classList.add("ready");
  }

  // Rows that print alike keep the order of their exact ratings, and those with no number come last.
  sortBy(heading) {
    const opposite = { ascending: "descending", descending: "ascending" };
    const direction = opposite[heading.ariaSort] ?? heading.dataset.firstSort;
    const sign = direction === "ascending" ? 1 : -1;
    const tieSign = direction === heading.dataset.firstSort ? 1 : -1;
    const isName = heading.matches(".name");
    const keyOf = isName ? nameOf : (row) => numberIn(row.cells[heading.cellIndex]);
    const compare = isName
      ? (a, b) => sign * collator.compare(a, b)
      : (a, b) => Number.isNaN(a) - Number.isNaN(b) || sign * (a - b);
    for (const section of this.sections) {
      const entries = section.rows.map((row, place) => ({ row, place, key: keyOf(row) }));
      entries.sort((a, b) => compare(a.key, b.key) || tieSign * (a.place - b.place));
      section.sorted = entries.map((entry) => entry.row);
    }
    for (const other of this.headings) other.ariaSort = other === heading ? direction : null;
    this.show(FIRST_PAGE);
  }

  // A test of whether a row's name has every word of the search.
  matcher() {
    const words = folded(this.search.value).split(/\s+/).filter(Boolean);
    if (!words.length) return () => true;
    this.foldedNames ??= new Map(this.rows.map((row) => [row, folded(nameOf(row))]));
    return (row) => words.every((word) => this.foldedNames.get(row).includes(word));
  }

  show(limit) {
    const matches = this.matcher();
    let found = 0;
    this.shown = [];
    for (const { body, heading, sorted } of this.sections) {
      const matching = sorted.filter(matches);
      const rows = matching.slice(0, limit - this.shown.length);
      for (const row of rows) this.makeSelectable(row);
      body.replaceChildren(...(rows.length ? heading : []), ...rows);
      this.shown.push(...rows);
      found += matching.length;
    }
    this.more.hidden = this.shown.length === found;
    this.status.textContent = this.describe(found);
  }

  describe(found) {
    if (found > this.shown.length) return `Showing ${formatCount(this.shown.length)} of ${formatCount(found)}.`;
    if (found === this.rows.length) return "";
    return found ? `Found ${formatCount(found)} of ${formatCount(this.rows.length)}.` : "No name matches.";
  }

  showMore() {
    const count = this.shown.length;
    this.show(count + NEXT_PAGE);
    this.shown[count].querySelector("button").focus({ preventScroll: true });
  }

  makeSelectable(row) {
    const name = row.querySelector(".name > bdi");
    name?.parentElement.prepend(button(name));
  }
}
