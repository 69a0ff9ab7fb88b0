// The dialog with one player's history and opponents, from the data that details.py packs.

async function unpack(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let k = 0; k < bytes.length; k++) bytes[k] = characters.charCodeAt(k);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const { pairs, history } = await new Response(stream).json();
  [pairs.higher, pairs.lower].forEach(accumulate);
  if (history) [history.row, history.time, history.elo, history.reach].forEach(accumulate);
  return { pairs, history };
}

function accumulate(steps) {
  for (let k = 1; k < steps.length; k++) steps[k] += steps[k - 1];
}

// The pairs are stored in the order of the table, so the opponents come out in it too.
function opponentsOf(player, { higher, lower, won, drawn, lost }) {
  const opponents = [];
  for (let k = 0; k < higher.length; k++) {
    if (higher[k] === player) opponents.push({ player: lower[k], won: won[k], drawn: drawn[k], lost: lost[k] });
    if (lower[k] === player) opponents.push({ player: higher[k], won: lost[k], drawn: drawn[k], lost: won[k] });
  }
  return opponents;
}

function pointsOf(player, { row, time, elo, reach, startsSpell, stepsPerUnit }) {
  const points = [];
  for (let k = row.indexOf(player); row[k] === player; k++) {
    points.push({ time: time[k] / stepsPerUnit, elo: elo[k], reach: reach[k], startsSpell: startsSpell[k] });
  }
  return points;
}

function copyOf(template) {
  return document.querySelector(`template.${template}`).content.firstElementChild.cloneNode(true);
}

function fact(term, value) {
  return element("div", element("dt", element("bdi", term)), element("dd", value));
}

function textOf(row, kind) {
  return row.querySelector(`.${kind}`).textContent;
}

class Details {
  constructor(dialog, boards) {
    this.dialog = dialog;
    this.boards = boards;
    dialog.addEventListener("click", (event) => {
      if (event.target === dialog || event.target.matches(".close")) dialog.close();
    });
  }

  async show(board, row) {
    const { pairs, history } = await board.details();
    const player = board.listing.rows.indexOf(row);
    const view = copyOf("details");
    this.fillFacts(view, board, row);
    this.fillCategories(view.querySelector(".categories"), nameOf(row));
    this.fillHistory(view.querySelector(".history"), player, history);
    this.fillOpponents(view.querySelector(".opponents"), board, opponentsOf(player, pairs));
    this.dialog.replaceChildren(view);
    if (this.dialog.open) view.querySelector(".close").focus();
    else this.dialog.showModal();
    this.dialog.scrollTop = 0;
  }

  fillFacts(view, board, row) {
    const section = board.listing.sections.find(({ rows }) => rows.includes(row));
    const remarks = [
      this.boards.length > 1 && board.name,
      row.matches(".provisional") && "Provisional",
      section.heading[0]?.querySelector("b").textContent,
    ];
    const headings = board.listing.headings.filter((heading) => !heading.matches(".name"));
    const facts = headings.map((heading) => fact(heading.textContent, row.cells[heading.cellIndex].textContent));
    view.querySelector("h2 bdi").textContent = nameOf(row);
    view.querySelector(".summary").textContent = remarks.filter(Boolean).join(" · ");
    view.querySelector(".facts").append(...facts);
  }

  fillCategories(section, name) {
    if (this.boards.length === 1) return section.remove();
    for (const board of this.boards) {
      const row = board.listing.rows.find((other) => nameOf(other) === name);
      if (!row) continue;
      const rank = textOf(row, "rank") === "-" ? "not ranked" : `rank ${textOf(row, "rank")}`;
      const doubt = row.matches(".provisional") ? ", provisional" : "";
      section.querySelector(".facts").append(fact(board.name, `${textOf(row, "rating")}, ${rank}${doubt}`));
    }
  }

  fillHistory(section, player, history) {
    const points = history ? pointsOf(player, history) : [];
    if (points.length) new Chart(section, points, history);
    else section.remove();
  }

  fillOpponents(section, board, opponents) {
    if (!opponents.length) return section.remove();
    const standingOf = new Map();
    for (const { player, won, drawn, lost } of opponents) {
      const standing = board.listing.rows[player];
      const row = copyOf("opponent");
      const games = won + drawn + lost;
      row.querySelector(".rank").textContent = textOf(standing, "rank");
      row.querySelector("bdi").textContent = nameOf(standing);
      row.querySelectorAll(".count").forEach((cell, k) => cell.append(formatCount([games, won, drawn, lost][k])));
      row.querySelector(".shares").style.cssText = `--won:${(100 * won) / games}%;--unbeaten:${(100 * (won + drawn)) / games}%`;
      section.querySelector("tbody").append(row);
      standingOf.set(row, standing);
    }
    section.classList.toggle("no-draws", !opponents.some(({ drawn }) => drawn));
    section.querySelector(".search").hidden = opponents.length <= 15;
    new Listing(section, (row) => this.show(board, standingOf.get(row)));
  }
}
