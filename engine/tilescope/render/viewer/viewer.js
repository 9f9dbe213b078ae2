// Ties a drawing to the pointer and the keyboard. Its host gives it pictures and three callbacks:
// select(id), with "" for nothing; open(id), for Enter or a double click; and search(query).

const DRAG_PIXELS = 4;
const PAN_PIXELS = 60;
const REMEMBERED_VIEWS = 50;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const viewsByLayout = new Map();

class Viewer {
  constructor(frame, host) {
    Object.assign(this, { frame, host, terms: {}, scales: DESK_SCALES });
    for (const name of ["stage", "tip", "keys", "trail", "legend"]) this[name] = frame.querySelector(`.${name}`);
    this.minimap = new Minimap(frame.querySelector(".minimap"));
    this.finder = new Finder(frame.querySelector(".bar"), host.search, () => this.stage.focus());
    for (const tool of frame.querySelectorAll("[data-key]")) tool.onclick = () => this.command(tool.dataset.key)();
    this.stage.onkeydown = (event) => this.key(event);
    this.stage.onpointerdown = (event) => this.press(event);
    this.stage.ondblclick = () => this.pressed && host.open(this.pressed);
    this.stage.onpointerover = (event) => this.hover(event.target.closest(".node")?.id);
    this.stage.onpointerleave = () => this.hover();
    this.stage.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    new ResizeObserver(() => this.resize()).observe(this.stage);
  }

  // While `picture.layout` stays the same, only text and colours change. Each layout keeps its own viewport.
  show(picture) {
    const isNew = picture.layout !== this.picture?.layout;
    this.picture = picture;
    this.showWords(picture);
    this.showLegend(picture);
    if (isNew) {
      const view = viewsByLayout.get(picture.layout) ?? { x: 0, y: 0, scale: 1 };
      viewsByLayout.set(picture.layout, view);
      if (viewsByLayout.size > REMEMBERED_VIEWS) viewsByLayout.delete(viewsByLayout.keys().next().value);
      this.drawing = (picture.patches ? Mosaic : Drawing).of(picture);
      this.stage.replaceChildren(this.drawing.svg);
      this.viewport = new Viewport(this.stage, this.drawing, view, () => this.minimap.draw());
      this.selected = this.pressed = "";
    }
    this.drawing.paint(picture);
    if (isNew) this.hover();
    this.minimap.load(this.viewport, picture.nodes);
    if (isNew) this.viewport.settle("n0", this.scales);
    else this.viewport.draw();
  }

  resize() {
    if (!this.picture) return;
    this.minimap.load(this.viewport, this.picture.nodes);
    // Once a node is selected, a bar that comes or goes must not move it from under the pointer.
    if (this.selected && this.width === this.stage.clientWidth) this.viewport.draw();
    else this.viewport.settle(this.selected || "n0", this.scales);
    if (this.selected) this.reveal();
    this.width = this.stage.clientWidth;
  }

  showWords({ words }) {
    this.finder.searching = words.searching;
    for (const element of this.frame.querySelectorAll("[data-text]")) element.textContent = words[element.dataset.text];
    for (const name of ["title", "aria-label", "placeholder"]) {
      for (const element of this.frame.querySelectorAll(`[data-${name}]`)) {
        element.setAttribute(name, words[element.getAttribute(`data-${name}`)]);
      }
    }
  }

  showLegend({ legend, remarks }) {
    const entries = legend.map(([colour, title, labels]) => {
      const entry = make("span", title);
      entry.prepend(make("i"));
      entry.firstChild.style.background = colour;
      entry.append(make("small", labels));
      return entry;
    });
    this.legend.replaceChildren(...remarks.map((remark) => make("p", remark)), ...entries);
  }

  showTrail(elements) {
    this.trail.replaceChildren(...elements);
  }

  select(id) {
    this.selected = this.drawing.boxes.has(id) ? id : "";
    this.drawing.mark("selected", this.selected);
    if (this.selected) this.reveal();
  }

  // The minimap moves to the other corner where it would cover the selection.
  reveal() {
    this.viewport.reveal(this.selected, this.scales);
    const [node, view, map] = [this.drawing.boxes.get(this.selected), this.viewport.box, this.frame.querySelector(".minimap")];
    const reaches = (end, start, span, pixels) => (start + span - end) * this.viewport.view.scale < pixels + MARGIN_PIXELS;
    const isRight = reaches(node.x + node.width, view.x, view.width, map.offsetWidth);
    map.classList.toggle("aside", isRight && reaches(node.y + node.height, view.y, view.height, map.offsetHeight));
  }

  hover(id) {
    this.drawing?.mark("hovered", id);
    this.tip.hidden = !id || this.drawing.pending.has(id);
    if (this.tip.hidden) return;
    const [title, ...lines] = this.picture.nodes[id].tip;
    this.tip.replaceChildren(make("b", title), ...lines.map((line) => make("div", line)));
    const term = lines.join(" ").split(" ").find((word) => Object.hasOwn(this.terms, word));
    if (term) this.tip.append(make("small", `${term}: ${this.terms[term]}`));
    const [node, stage] = [shapeOf(this.drawing.nodes.get(id)).getBoundingClientRect(), this.stage.getBoundingClientRect()];
    const { offsetWidth: width, offsetHeight: height } = this.tip;
    const top = node.bottom + height + 8 < stage.bottom ? node.bottom + 6 : node.top - height - 6;
    const left = Math.max(4, Math.min(node.left - stage.left, stage.width - width - 4));
    this.tip.style.translate = `${left}px ${Math.max(4, top - stage.top)}px`;
  }

  command(key) {
    const choose = (id) => {
      this.select(id);
      this.host.select(id, "key");
    };
    if (ARROWS[key]) {
      const [dx, dy] = ARROWS[key];
      const [along, across] = this.picture.topDown ? [dy, dx] : [dx, dy];
      return ({ shiftKey }) => {
        if (shiftKey || !this.selected) return this.viewport.pan(-dx * PAN_PIXELS, -dy * PAN_PIXELS);
        const next = this.drawing.neighbour(this.selected, along, across, this.picture.topDown);
        if (next) choose(next);
      };
    }
    return {
      "+": () => this.viewport.zoom(1.3),
      "=": () => this.viewport.zoom(1.3),
      "-": () => this.viewport.zoom(1 / 1.3),
      0: () => this.viewport.fit(),
      "/": () => this.finder.input.select(),
      "?": () => (this.keys.hidden = !this.keys.hidden),
      Enter: () => (this.selected ? this.host.open(this.selected) : choose("n0")),
      Escape: () => choose(""),
    }[key];
  }

  key(event) {
    const command = this.command(event.key);
    if (!command || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    this.hover();
    command(event);
  }

  wheel(event) {
    event.preventDefault();
    this.hover();
    const stage = this.stage.getBoundingClientRect();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    this.viewport.zoom(Math.exp(-pixels / 500), event.clientX - stage.left, event.clientY - stage.top);
  }

  press(down) {
    if (down.button !== 0) return;
    this.keys.hidden = true;
    const id = (this.pressed = down.target.closest(".node, .cluster")?.id ?? "");
    const drag = (event, last) => {
      const [dx, dy] = [event.clientX - last.clientX, event.clientY - last.clientY];
      return last === down && Math.hypot(dx, dy) < DRAG_PIXELS ? false : this.viewport.pan(dx, dy);
    };
    followPointer(this.stage, down, drag, (event, wasDragged) => {
      if (wasDragged || event.type !== "pointerup") return;
      this.select(id);
      this.host.select(this.selected, "pointer");
    });
  }
}
