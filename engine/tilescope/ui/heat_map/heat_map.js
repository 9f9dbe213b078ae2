// Paints the cells that render/values/heat_map.py sends. Zooming, panning and hovering need no server.

const [DATA, PADDING, NOT_FINITE, UNWRITTEN, POISON, WRONG] = [0, 1, 2, 3, 4, 5];
const [MARK, LIT, TILE_ABOVE, TILE_LEFT] = [7, 8, 16, 32];
const [LEFT, TOP] = [34, 14];
const LARGEST = [22, 58];
const NUMBERS_FROM = [11, 34];
const HATCHED = { [PADDING]: "#8a93a3", [UNWRITTEN]: "#e5484d", [POISON]: "#e5484d" };
const THEMES = {
  light: { zero: [244, 245, 247], low: [42, 111, 196], high: [20, 140, 100], wrong: [214, 40, 50], poison: [255, 200, 190] },
  dark: { zero: [38, 42, 52], low: [96, 165, 250], high: [70, 205, 155], wrong: [255, 99, 104], poison: [112, 40, 44] },
};
const [NOT_FINITE_COLOUR, BOX_COLOUR] = [[168, 85, 247], "#f59e0b"];

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
const numbers = (sent) => new (sent.width === 4 ? Float32Array : Float64Array)(bytes(sent.bytes).buffer);
const mixed = (from, to, share) => from.map((part, k) => Math.round(part + (to[k] - part) * share));
const css = (colour) => `rgb(${colour})`;
const isBright = ([red, green, blue]) => 0.3 * red + 0.59 * green + 0.11 * blue > 140;
const filled = (text, values) => text.replace(/\{(\w+)\}/g, (_all, name) => values[name]);
const held = (value, low, high) => Math.max(low, Math.min(value, high));

function short(value, digits) {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "NaN" : value > 0 ? "inf" : "-inf";
  if (Number.isInteger(value) && (digits > 4 || Math.abs(value) < 1e5) && Math.abs(value) < 1e16) return String(value);
  const isPlain = Math.abs(value) >= 0.01 && Math.abs(value) < 1e5;
  return isPlain ? String(Number(value.toPrecision(digits))) : value.toExponential(digits > 4 ? digits - 1 : digits - 2);
}

class HeatMap {
  constructor(section) {
    this.section = section;
    this.bar = make("div", { className: "bar" });
    this.canvas = make("canvas", { tabIndex: 0, role: "img" });
    this.readout = make("div", { className: "readout", role: "status" });
    this.legend = make("div", { className: "legend" });
    section.append(this.bar, this.canvas, this.readout, this.legend);
    Object.assign(this.canvas, {
      onpointerdown: (event) => this.press(event),
      onpointermove: (event) => this.move(event),
      onpointerup: (event) => this.release(event),
      onpointerleave: () => this.point(null),
      onkeydown: (event) => this.key(event),
    });
    this.canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    new ResizeObserver(() => this.data && this.draw()).observe(section);
    // A change of theme changes the text's colour, and does not always run the script again.
    section.style.transition = "color 1ms";
    section.ontransitionend = () => this.paint();
  }

  update(component) {
    const { data } = (this.component = component);
    const frame = JSON.stringify([data.title, data.shape, data.ranges, data.plane.down, data.plane.across]);
    const isNew = frame !== this.frame;
    Object.assign(this, { data, frame, values: numbers(data.values), marks: bytes(data.marks), cursor: null });
    this.beside = Object.entries(data.beside).map(([title, sent]) => [title, numbers(sent)]);
    this.counts = data.ranges.map(([start, stop, step]) => Math.ceil((stop - start) / step));
    this.areBlocks = data.ranges.some((range) => range[2] > 1);
    if (isNew) [this.zoom, this.pan] = [1, [0, 0]];
    this.canvas.ariaLabel = `${data.title} [${data.shape.join(", ")}]`;
    this.controls();
    this.paint();
    if (isNew && data.plane.around) this.showNumbers(data.plane.around.map((at, d) => at - data.ranges[d][0]));
  }

  controls() {
    const { plane, shape, words } = this.data;
    const state = JSON.stringify([plane, shape, words]);
    if (state === this.controlled) return;
    this.controlled = state;
    const turn = (change) => this.component.setTriggerValue("turned", { ...plane, around: null, ...change });
    const name = (axis) => filled(words.axis, { axis });
    const chooser = (arrow, own, other) => {
      const options = shape.map((_size, axis) => make("option", { value: axis, selected: axis === plane[own] }, name(axis)));
      const onchange = ({ target }) => {
        const axis = Number(target.value);
        turn({ [own]: axis, [other]: axis === plane[other] ? plane[own] : plane[other] });
      };
      return make("label", { title: words[own] }, `${arrow} `, make("select", { ariaLabel: words[own], onchange }, ...options));
    };
    const position = (size, axis) => {
      if (axis === plane.down || axis === plane.across || size === 1) return [];
      const onchange = ({ target }) => {
        target.value = held(Math.round(Number(target.value)) || 0, 0, size - 1);
        turn({ at: plane.at.with(axis, Number(target.value)), around: plane.around });
      };
      const input = make("input", { type: "number", min: 0, max: size - 1, value: plane.at[axis], onchange });
      return make("label", {}, `${name(axis)} = `, input);
    };
    const button = (text, title, onclick) => make("button", { title, ariaLabel: title, onclick }, text);
    const zoom = make(
      "span", { className: "zoom" },
      button("−", words.out, () => this.zoomBy(1 / 2)),
      button("+", words.in, () => this.zoomBy(2)),
      button("123", words.numbers, () => (this.areBlocks ? this.choose(this.telling()) : this.showNumbers(this.telling()))),
      button("⤢", words.fit, () => (plane.around ? turn({}) : this.zoomBy(0))),
    );
    const axes = shape.length > 1 ? [chooser("↓", "down", "across"), chooser("→", "across", "down")] : [];
    this.bar.replaceChildren(...axes, ...shape.flatMap(position), zoom);
  }

  colour(index) {
    const { theme, data } = this;
    const [mark, value] = [this.marks[index] & MARK, this.values[index]];
    const share = Math.min(Math.abs(value) / (data.scale || 1), 1);
    let colour = theme.zero;
    if (mark === WRONG) colour = mixed(theme.zero, theme.wrong, Number.isNaN(share) ? 1 : 0.4 + 0.6 * share);
    else if (mark === POISON) colour = theme.poison;
    else if (mark === NOT_FINITE) colour = NOT_FINITE_COLOUR;
    else if (mark === DATA && !data.isError) colour = mixed(theme.zero, value < 0 ? theme.low : theme.high, share);
    return data.hasLit && !(this.marks[index] & LIT) ? mixed(theme.zero, colour, 0.16) : colour;
  }

  paint() {
    this.ink = getComputedStyle(this.section).color;
    this.theme = THEMES[isBright((this.ink.match(/[\d.]+/g) ?? [0, 0, 0]).map(Number)) ? "dark" : "light"];
    const [rows, columns] = this.counts;
    const image = new ImageData(columns, rows);
    this.values.forEach((_value, index) => image.data.set([...this.colour(index), 255], 4 * index));
    this.image = make("canvas", { width: columns, height: rows });
    this.image.getContext("2d").putImageData(image, 0, 0);
    this.explain();
    this.point(this.cursor);
  }

  explain() {
    const { data, theme } = this;
    const entry = (style, text) => make("span", {}, make("i", { style }), text);
    const ramp = (before, colours, after) =>
      make("span", {}, before, make("i", { className: "ramp", style: `background: linear-gradient(90deg, ${colours.map(css)})` }), after);
    const hatch = (mark, under) => `background: repeating-linear-gradient(135deg, ${HATCHED[mark]} 0 1px, ${css(under)} 1px 4px)`;
    const styles = {
      [PADDING]: hatch(PADDING, theme.zero),
      [NOT_FINITE]: `background: ${css(NOT_FINITE_COLOUR)}`,
      [UNWRITTEN]: hatch(UNWRITTEN, theme.zero),
      [POISON]: hatch(POISON, theme.poison),
      [WRONG]: `background: ${css(theme.wrong)}`,
    };
    const scale = short(data.scale, 3);
    const entries = Object.entries(data.legend).map(([mark, title]) =>
      entry(styles[mark], Number(mark) === WRONG && data.scale ? `${title} (≤ ${scale})` : title));
    if (data.isError) entries.unshift(entry(`background: ${css(theme.zero)}; border: 1px solid #8a93a3`, data.words.agrees));
    else if (data.scale) entries.unshift(ramp(`-${scale}`, [theme.low, theme.zero, theme.high], scale));
    if (data.valid) entries.push(entry(`border: 2px solid ${this.ink}`, data.words.valid));
    if (data.boxTitle) entries.push(entry(`border: 2px solid ${BOX_COLOUR}`, data.boxTitle));
    this.hasGrid = this.marks.some((mark) => mark & (TILE_ABOVE | TILE_LEFT));
    if (this.hasGrid) entries.push(entry(`height: 0; border-top: 1px solid ${this.ink}`, data.words.tiles));
    this.legend.replaceChildren(...entries);
  }

  // Sizes and places are pairs, down first.
  measure() {
    const room = [this.data.height, Math.max(this.section.clientWidth - LEFT - 2, 40)];
    this.fitted = room.map((length, d) => Math.min(length / this.counts[d], LARGEST[d]));
    this.zoom = held(this.zoom, 1, Math.max(...LARGEST.map((most, d) => most / this.fitted[d])));
    this.cell = this.fitted.map((size, d) => Math.min(size * this.zoom, LARGEST[d]));
    this.room = room.map((length, d) => Math.min(length, this.cell[d] * this.counts[d]));
    this.pan = this.pan.map((at, d) => held(at, 0, this.counts[d] - this.room[d] / this.cell[d]));
  }

  draw() {
    this.measure();
    const { canvas, cell, pan, room, data } = this;
    const [width, height, ratio] = [this.section.clientWidth, Math.ceil(room[0]) + TOP + 2, devicePixelRatio];
    Object.assign(canvas, { width: width * ratio, height: height * ratio });
    canvas.style.height = `${height}px`;
    const pen = (this.pen = canvas.getContext("2d"));
    pen.scale(ratio, ratio);
    pen.translate(LEFT, TOP);
    Object.assign(pen, { imageSmoothingEnabled: false, font: "11px sans-serif", textBaseline: "middle" });
    this.rulers();
    pen.beginPath();
    pen.rect(0, 0, room[1], room[0]);
    pen.save();
    pen.clip();
    pen.drawImage(this.image, -pan[1] * cell[1], -pan[0] * cell[0], this.counts[1] * cell[1], this.counts[0] * cell[0]);
    this.details();
    pen.restore();
    for (const box of data.boxes) this.outline(this.inCells(box), BOX_COLOUR, 2);
    if (data.valid) this.outline(this.inCells(data.valid), this.ink, 2);
    const picked = this.pickedCell();
    if (picked) this.ring(picked);
    if (this.cursor) this.outline([...this.cursor, 1, 1], this.ink, 1);
    canvas.dataset.numbers = this.showsNumbers;
  }

  get showsNumbers() {
    return !this.areBlocks && this.cell.every((size, d) => size >= NUMBERS_FROM[d]);
  }

  place(at, d) {
    return (at - this.pan[d]) * this.cell[d];
  }

  visible(d) {
    return [Math.floor(this.pan[d]), Math.min(Math.ceil(this.pan[d] + this.room[d] / this.cell[d]), this.counts[d])];
  }

  rulers() {
    const { pen, data } = this;
    Object.assign(pen, { fillStyle: this.ink, globalAlpha: 0.7 });
    [data.plane.down, data.plane.across].forEach((axis, d) => {
      const [[first, end], [start, , step]] = [this.visible(d), data.ranges[d]];
      const every = 2 ** Math.max(Math.ceil(Math.log2([16, 40][d] / this.cell[d])), 0);
      pen.textAlign = d ? "center" : "right";
      for (let at = Math.ceil(first / every) * every; axis !== null && at < end; at += every) {
        const middle = this.place(at + 0.5, d);
        if (middle >= 0 && middle <= this.room[d]) pen.fillText(start + at * step, d ? middle : -4, d ? -7 : middle, d ? 40 : LEFT - 4);
      }
    });
    pen.globalAlpha = 1;
  }

  details() {
    const { pen, cell, data } = this;
    const [[top, bottom], [left, right]] = [this.visible(0), this.visible(1)];
    const hatched = Object.fromEntries(Object.keys(HATCHED).map((mark) => [mark, new Path2D()]));
    const [grid, rim, texts, alarms, columns] = [new Path2D(), new Path2D(), [], [], this.counts[1]];
    for (let row = top; row < bottom; row++) {
      let runStart = left;
      for (let column = left; column < right; column++) {
        const index = row * columns + column;
        const [bits, x, y] = [this.marks[index], this.place(column, 1), this.place(row, 0)];
        if (column + 1 === right || (this.marks[index + 1] & MARK) !== (bits & MARK)) {
          hatched[bits & MARK]?.rect(this.place(runStart, 1), y, (column + 1 - runStart) * cell[1], cell[0]);
          if ((bits & MARK) > PADDING) alarms.push([index, this.place(runStart, 1), y, (column + 1 - runStart) * cell[1]]);
          runStart = column + 1;
        }
        if (bits & TILE_ABOVE && !(cell[0] < 3 && this.marks[index - columns] & TILE_ABOVE)) grid.rect(x, Math.round(y) - 1, cell[1], 1.5);
        if (bits & TILE_LEFT && !(cell[1] < 3 && this.marks[index - 1] & TILE_LEFT)) grid.rect(Math.round(x) - 1, y, 1.5, cell[0]);
        if (bits & LIT) {
          if (!(this.marks[index - columns] & LIT)) rim.rect(x, y - 1, cell[1], 2);
          if (!(this.marks[index + columns] & LIT)) rim.rect(x, y + cell[0] - 1, cell[1], 2);
          if (!column || !(this.marks[index - 1] & LIT)) rim.rect(x - 1, y, 2, cell[0]);
          if (column + 1 === columns || !(this.marks[index + 1] & LIT)) rim.rect(x + cell[1] - 1, y, 2, cell[0]);
        }
        if (this.showsNumbers && (bits & MARK) !== PADDING) texts.push([index, x + cell[1] / 2, y + cell[0] / 2 + 0.5]);
      }
    }
    // A marked cell that is thinner than a line must not vanish, under the grid or between pixels.
    const isThin = Math.min(...cell) < 3;
    if (isThin) this.fill(grid, this.ink);
    for (const [index, x, y, width] of isThin ? alarms : []) {
      pen.fillStyle = css(this.colour(index));
      pen.fillRect(Math.min(x, this.room[1] - 3), Math.min(y, this.room[0] - 3), Math.max(width, 3), Math.max(cell[0], 3));
    }
    for (const [mark, area] of Object.entries(hatched)) this.fill(area, this.hatching(HATCHED[mark]));
    if (!isThin) this.fill(grid, this.ink);
    this.fill(rim, BOX_COLOUR);
    pen.textAlign = "center";
    for (const [index, x, y] of texts) {
      pen.fillStyle = isBright(this.colour(index)) ? "#11151c" : "#ffffff";
      pen.globalAlpha = data.hasLit && !(this.marks[index] & LIT) ? 0.45 : 1;
      pen.fillText(short(this.values[index], cell[1] < 46 ? 2 : 3), x, y, cell[1] - 3);
    }
    pen.globalAlpha = 1;
  }

  fill(area, style) {
    this.pen.fillStyle = style;
    this.pen.fill(area);
  }

  hatching(colour) {
    const tile = make("canvas", { width: 7, height: 7 });
    const pen = Object.assign(tile.getContext("2d"), { strokeStyle: colour, globalAlpha: 0.6 });
    pen.stroke(new Path2D("M0 7L7 0"));
    return this.pen.createPattern(tile, "repeat");
  }

  inCells(box) {
    return box.map((n, k) => (n - (k < 2 ? this.data.ranges[k][0] : 0)) / this.data.ranges[k % 2][2]);
  }

  outline([row, column, rows, columns], colour, width) {
    const [y, x, bottom, right] = [row, column, row + rows, column + columns].map((at, k) => held(this.place(at, k % 2), -3, this.room[k % 2] + 3));
    if (bottom <= 0 || right <= 0 || y >= this.room[0] || x >= this.room[1]) return;
    const pen = Object.assign(this.pen, { strokeStyle: colour, lineWidth: width });
    pen.save();
    pen.clip(new Path2D(`M-1 -1h${this.room[1] + 2}v${this.room[0] + 2}H-1z`));
    pen.strokeRect(x, y, right - x, bottom - y);
    pen.restore();
  }

  // A cell can be thinner than a line, so the picked one gets a ring of a least size.
  ring(cell) {
    const sizes = this.cell.map((size) => Math.max(1, 7 / size));
    const box = [...cell.map((at, d) => at + (1 - sizes[d]) / 2), ...sizes];
    this.outline(box, css(this.theme.zero), 5);
    this.outline(box, this.ink, 2.5);
  }

  pickedCell() {
    const { picked, plane } = this.data;
    if (!picked || picked.some((at, axis) => axis !== plane.down && axis !== plane.across && at !== plane.at[axis])) return null;
    return this.inCells([plane.down, plane.across].map((axis) => picked[axis] ?? 0)).map(Math.floor);
  }

  // The cell most worth a close look.
  telling() {
    const lit = this.marks.findIndex((bits) => bits & LIT);
    const index = Math.max(lit < 0 ? this.marks.findIndex((bits) => (bits & MARK) > PADDING) : lit, 0);
    return this.pickedCell() ?? [Math.floor(index / this.counts[1]), index % this.counts[1]];
  }

  position(cell) {
    return cell.map((at, d) => this.data.ranges[d][0] + at * this.data.ranges[d][2]);
  }

  point(cell) {
    const { words, ranges, canPick } = this.data;
    this.cursor = cell;
    const blocks = this.areBlocks && filled(words.blocks, { rows: ranges[0][2], columns: ranges[1][2] });
    this.readout.textContent = cell ? this.describe(cell) : blocks || (canPick ? words.pick : words.hover);
    this.readout.title = this.readout.textContent;
    this.readout.classList.toggle("hint", !cell);
    this.draw();
  }

  describe(cell) {
    const { plane, title, legend, isError, words, ranges } = this.data;
    const [position, index] = [this.position(cell), cell[0] * this.counts[1] + cell[1]];
    const along = (d) => (ranges[d][2] > 1 ? `${position[d]}:${Math.min(position[d] + ranges[d][2], ranges[d][1])}` : position[d]);
    const element = plane.at.map((at, axis) => (axis === plane.down ? along(0) : axis === plane.across ? along(1) : at));
    const [name, mark, value] = [`${title}[${element.join(", ")}]`, this.marks[index] & MARK, short(this.values[index], 7)];
    if (this.areBlocks || mark === PADDING) return [name, legend[mark]].filter(Boolean).join(" · ");
    const beside = this.beside.map(([label, values]) => `${label} ${short(values[index], 6)}`);
    if (isError) return [name, ...beside, `${words.error} ${short(this.values[index], 3)}`].join(" · ");
    return [`${name} = ${value}`, ...beside, legend[mark]].filter(Boolean).join(" · ");
  }

  offset(event) {
    return [event.offsetY - TOP, event.offsetX - LEFT];
  }

  cellAt(event) {
    const offset = this.offset(event);
    if (offset.some((at, d) => at < 0 || at >= this.room[d])) return null;
    return offset.map((at, d) => Math.min(Math.floor(this.pan[d] + at / this.cell[d]), this.counts[d] - 1));
  }

  press(event) {
    if (event.button) return;
    this.drag = { from: this.offset(event), pan: this.pan, hasMoved: false };
    this.canvas.setPointerCapture(event.pointerId);
  }

  move(event) {
    const { drag } = this;
    const moved = drag?.from.map((at, d) => this.offset(event)[d] - at);
    if (drag && (drag.hasMoved ||= Math.hypot(...moved) > 4)) this.pan = drag.pan.map((at, d) => at - moved[d] / this.cell[d]);
    const cell = this.cellAt(event);
    if (drag?.hasMoved || String(cell) !== String(this.cursor)) this.point(cell);
  }

  release(event) {
    const cell = this.drag && !this.drag.hasMoved && this.cellAt(event);
    this.drag = null;
    if (cell) this.choose(cell);
  }

  choose(cell) {
    if (this.areBlocks) this.component.setTriggerValue("turned", { ...this.data.plane, around: this.position(cell) });
    else if (this.data.canPick) this.component.setTriggerValue("clicked", this.position(cell));
  }

  // A plain turn of the wheel scrolls the panel that holds the map.
  wheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    this.zoomBy(Math.exp(-held(event.deltaY, -60, 60) / 120), this.offset(event));
  }

  zoomBy(factor, fixed = this.room.map((length) => length / 2)) {
    const under = fixed.map((at, d) => this.pan[d] + at / this.cell[d]);
    this.zoom *= factor;
    this.measure();
    this.pan = under.map((at, d) => at - fixed[d] / this.cell[d]);
    this.draw();
  }

  showNumbers(cell) {
    this.zoom = Infinity;
    this.measure();
    this.pan = cell.map((at, d) => Math.round(at + 0.5 - this.room[d] / this.cell[d] / 2));
    this.draw();
  }

  key(event) {
    const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    const factor = { "+": 2, "=": 2, "-": 1 / 2, 0: 0 }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (step) {
      const cell = this.cursor?.map((at, d) => held(at + step[d], 0, this.counts[d] - 1)) ?? this.telling();
      this.pan = this.pan.map((at, d) => held(at, cell[d] + 1 - this.room[d] / this.cell[d], cell[d]));
      this.point(cell);
    } else if (factor !== undefined) this.zoomBy(factor);
    else if (event.key === "Enter" && this.cursor) this.choose(this.cursor);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }
}

export default function (component) {
  const section = component.parentElement.querySelector("section");
  section.heatMap ??= new HeatMap(section);
  section.heatMap.update(component);
}
