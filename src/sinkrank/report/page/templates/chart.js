// One player's rating over time, as SVG. A point is { time, elo, reach, startsSpell }, its band being elo ± reach.

const DAY = 86_400_000;
const CHART = { height: 230, left: 44, right: 16, top: 10, bottom: 24, tickWidth: 85 };

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function isoDate(days) {
  return new Date(days * DAY).toISOString().split("T")[0];
}

function plainNumber(value) {
  return String(Number(value.toPrecision(10)));
}

// At most about count multiples of 1, 2 or 5 times a power of ten.
function roundNumbers(low, high, count, leastStep = 0) {
  const shortest = Math.max((high - low) / count, leastStep);
  const power = 10 ** Math.floor(Math.log10(shortest));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= shortest);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, k) => (first + k) * step);
}

// Each tick is [time, label], at the starts of years, months or days as the span allows.
function calendarTicks(low, high, count) {
  if (high - low < 92) return roundNumbers(low, high, count, 1).map((day) => [day, isoDate(day)]);
  const year = new Date(low * DAY).getUTCFullYear();
  const monthsApart = (high - low) / count / 30.4;
  const step = [1, 2, 3, 6, 12, 24, 60, 120, 240, 600].find((months) => months >= monthsApart) ?? 6000;
  const ticks = [];
  for (let month = Math.floor((12 * year) / step) * step; ; month += step) {
    const day = new Date(0).setUTCFullYear(0, month, 1) / DAY;
    if (!(day <= high)) return ticks;
    if (day >= low) ticks.push([day, isoDate(day).slice(0, step < 12 ? -3 : -6)]);
  }
}

// The least and greatest of some numbers, moved apart if they are equal.
function extent(values, margin) {
  const low = values.reduce((a, b) => Math.min(a, b));
  const high = values.reduce((a, b) => Math.max(a, b));
  return low < high ? [low, high] : [low - margin, high + margin];
}

function spellsOf(points) {
  const spells = [];
  for (const point of points) {
    if (point.startsSpell) spells.push([]);
    spells.at(-1).push(point);
  }
  return spells;
}

class Chart {
  // timeLabel says what the times are, and is null for days of the calendar.
  constructor(section, points, { timeLabel, level }) {
    this.frame = section.querySelector(".chart");
    this.readout = section.querySelector(".readout");
    this.points = points;
    this.timeLabel = timeLabel;
    this.chosen = points.length - 1;

    const peak = points.reduce((best, point) => (point.elo > best.elo ? point : best));
    const legend = [`The peak was ${peak.elo} (${this.when(peak)}).`];
    if (level) legend.push(`The band is the ${Math.round(100 * level)}% interval.`);
    if (spellsOf(points).length > 1) legend.push("A gap is a long absence.");
    section.querySelector(".legend").textContent = legend.join(" ");

    for (const type of ["pointerdown", "pointermove"]) {
      this.frame.addEventListener(type, (event) => this.chooseAt(event.clientX));
    }
    this.frame.addEventListener("keydown", (event) => this.step(event));
    new ResizeObserver(() => this.draw()).observe(this.frame);
  }

  when({ time }) {
    return this.timeLabel ? `${this.timeLabel.toLowerCase()} ${plainNumber(time)}` : isoDate(time);
  }

  draw() {
    const { height, left, right, top, bottom } = CHART;
    const width = this.frame.clientWidth;
    if (!width) return;
    const times = extent(this.points.map((point) => point.time), 1);
    const elos = extent(this.points.flatMap((point) => [point.elo - point.reach, point.elo + point.reach]), 10);
    this.x = (time) => left + ((time - times[0]) / (times[1] - times[0])) * (width - left - right);
    this.y = (elo) => top + ((elos[1] - elo) / (elos[1] - elos[0])) * (height - top - bottom);
    this.marker = shape("circle", { class: "marker", r: 4.5 });
    const spells = spellsOf(this.points).flatMap((spell) => this.spell(spell));
    this.frame.replaceChildren(shape("svg", { width, height }, ...this.axes(width, times, elos), ...spells, this.marker));
    this.choose(this.chosen);
  }

  axes(width, times, elos) {
    const { height, left, right, top, bottom, tickWidth } = CHART;
    const count = Math.max(2, (width - left - right) / tickWidth);
    const isWhole = this.points.every((point) => Number.isInteger(point.time));
    const timeTicks = this.timeLabel
      ? roundNumbers(...times, count, Number(isWhole)).map((time) => [time, plainNumber(time)])
      : calendarTicks(...times, count);
    const across = roundNumbers(...elos, 6, 1).flatMap((elo) => [
      shape("path", { class: "grid", d: `M${left} ${this.y(elo)}H${width - right}` }),
      shape("text", { x: left - 6, y: this.y(elo) + 4, "text-anchor": "end" }, elo),
    ]);
    const down = timeTicks.flatMap(([time, label]) => [
      shape("path", { class: "grid", d: `M${this.x(time)} ${top}V${height - bottom}` }),
      shape("text", { x: Math.min(this.x(time), width - 3.6 * label.length), y: height - 6, "text-anchor": "middle" }, label),
    ]);
    return [...across, ...down];
  }

  // A spell of one point has no length, so its strokes show only by their round ends.
  spell(points) {
    const along = (side) => points.map(({ time, elo, reach }) => `${this.x(time)} ${this.y(elo + side * reach)}`);
    return [
      shape("path", { class: "band", d: `M${[...along(1), ...along(-1).reverse()].join("L")}Z` }),
      shape("path", { class: points.length > 1 ? "line" : "line lone", d: `M${along(0).join("L")}h0` }),
    ];
  }

  choose(index) {
    this.chosen = Math.max(0, Math.min(index, this.points.length - 1));
    const point = this.points[this.chosen];
    this.marker.setAttribute("cx", this.x(point.time));
    this.marker.setAttribute("cy", this.y(point.elo));
    const band = point.reach ? ` ± ${point.reach}` : "";
    this.readout.replaceChildren(element("b", point.elo), `${band} after ${this.when(point)}`);
  }

  chooseAt(clientX) {
    const x = clientX - this.frame.getBoundingClientRect().left;
    const distances = this.points.map((point) => Math.abs(this.x(point.time) - x));
    this.choose(distances.indexOf(Math.min(...distances)));
  }

  step(event) {
    const move = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
    if (!move) return;
    event.preventDefault();
    this.choose(this.chosen + move);
  }
}
