// Starting the page, and showing the category that its address names.

class Board {
  constructor(section, onSelect) {
    this.section = section;
    this.name = section.dataset.name;
    this.listing = new Listing(section.querySelector(".listing"), (row) => onSelect(this, row));
  }

  details() {
    return (this.unpacked ??= unpack(this.section.querySelector("script").textContent));
  }
}

function showCategory(boards) {
  const links = [...document.querySelectorAll("nav a")];
  const chosen = Math.max(0, links.findIndex((link) => link.hash === location.hash));
  boards.forEach((board, k) => board.section.classList.toggle("current", k === chosen));
  links.forEach((link, k) => (link.ariaCurrent = k === chosen ? "page" : null));
  links[chosen]?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function start() {
  const select = (board, row) => details.show(board, row);
  const boards = [...document.querySelectorAll(".board")].map((section) => new Board(section, select));
  const details = new Details(document.querySelector("dialog"), boards);
  showCategory(boards);
  addEventListener("hashchange", () => showCategory(boards));
}

// An older browser keeps the plain page.
if (window.DecompressionStream && window.HTMLDialogElement) {
  document.documentElement.classList.add("scripted");
  addEventListener("DOMContentLoaded", start);
}
