// data: { scene, svg, selected, values: { node: [text, fill] }, legend: [[colour, title, labels]], remarks }.
// `scene` names the layout. While it stays the same, only text and classes change, and the viewport survives.

const READABLE_SCALE = 0.85;
const LARGEST_FIT = 1.5;
const DRAG_PIXELS = 4;
const FILLS = ["partial", "empty", "beyond"];

class Canvas {
  constructor(frame) {
    this.stage = frame.querySelector(".stage");
    this.legend = frame.querySelector(".legend");
    this.view = { x: 0, y: 0, scale: 1 };
    const actions = { in: () => this.zoom(1.3), out: () => this.zoom(1 / 1.3), fit: () => this.fit(0) };
    for (const button of frame.querySelectorAll("button")) button.onclick = actions[button.dataset.action];
    const keys = {
      "+": actions.in, "=": actions.in, "-": actions.out, 0: actions.fit,
      ArrowLeft: () => this.pan(60, 0), ArrowRight: () => this.pan(-60, 0),
      ArrowUp: () => this.pan(0, 60), ArrowDown: () => this.pan(0, -60),
    };
    this.stage.onkeydown = (event) => {
      if (!keys[event.key] || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      keys[event.key]();
    };
    this.stage.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    this.stage.onpointerdown = (event) => this.press(event);
    new ResizeObserver(() => (this.moved ? this.draw() : this.fit(READABLE_SCALE))).observe(this.stage);
  }

  update(data) {
    this.showLegend(data);
    if (data.scene !== this.scene) this.load(data);
    for (const [id, [text, fill]] of Object.entries(data.values)) {
      const node = this.svg.getElementById(id);
      [...node.querySelectorAll("text")].at(-1).textContent = text;
      for (const name of FILLS) node.classList.toggle(name, name === fill);
    }
    this.svg.classList.toggle("dimmed", data.lit.length > 0);
    for (const node of this.svg.querySelectorAll(".node")) node.classList.toggle("lit", data.lit.includes(node.id));
    if (data.selected !== this.reported) this.select(data.selected);
    this.reported = data.selected;
  }

  load({ scene, svg }) {
    this.scene = scene;
    this.svg = document.importNode(new DOMParser().parseFromString(svg, "image/svg+xml").documentElement, true);
    this.svg.querySelectorAll("title").forEach((title) => title.remove());
    const { width, height } = this.svg.viewBox.baseVal;
    this.size = { width, height };
    this.stage.replaceChildren(this.svg);
    this.moved = false;
    this.reported = undefined;
    this.fit(READABLE_SCALE);
  }

  showLegend({ legend, remarks }) {
    const make = (tag, text) => Object.assign(document.createElement(tag), { textContent: text });
    const entries = legend.map(([colour, title, labels]) => {
      const entry = make("span", title);
      entry.prepend(make("i", ""));
      entry.firstChild.style.background = colour;
      entry.append(make("small", labels));
      return entry;
    });
    this.legend.replaceChildren(...remarks.map((remark) => make("p", remark)), ...entries);
  }

  select(id) {
    this.svg.querySelector(".selected")?.classList.remove("selected");
    const node = id && this.svg.getElementById(id);
    if (!node) return;
    node.classList.add("selected");
    const box = node.getBoundingClientRect();
    const stage = this.stage.getBoundingClientRect();
    if (box.right < stage.left || box.left > stage.right || box.bottom < stage.top || box.top > stage.bottom) {
      this.pan((stage.left + stage.right - box.left - box.right) / 2, (stage.top + stage.bottom - box.top - box.bottom) / 2);
    }
  }

  // A graph that would be too small to read whole opens on its first nodes instead.
  fit(leastScale) {
    const { clientWidth: width, clientHeight: height } = this.stage;
    if (!this.svg || !width || !height) return;
    const whole = Math.min(width / this.size.width, height / this.size.height, LARGEST_FIT);
    const scale = whole >= leastScale * 0.75 ? whole : leastScale;
    const centred = { x: (this.size.width - width / scale) / 2, y: (this.size.height - height / scale) / 2 };
    this.view = { ...centred, scale };
    if (scale > whole) {
      const first = this.svg.getElementById("n0")?.getBBox() ?? { x: 0, y: -this.size.height, width: 0, height: 0 };
      const near = (middle, length, span) => Math.max(0, Math.min(middle - span / 2, length - span));
      if (centred.x > 0) this.view.x = near(first.x + first.width / 2, this.size.width, width / scale);
      if (centred.y > 0) this.view.y = near(first.y + this.size.height, this.size.height, height / scale);
    }
    this.moved = leastScale === 0;
    this.draw();
  }

  draw() {
    const { x, y, scale } = this.view;
    this.svg?.setAttribute("viewBox", `${x} ${y} ${this.stage.clientWidth / scale} ${this.stage.clientHeight / scale}`);
  }

  pan(dx, dy) {
    this.view.x -= dx / this.view.scale;
    this.view.y -= dy / this.view.scale;
    this.moved = true;
    this.draw();
  }

  zoom(factor, x = this.stage.clientWidth / 2, y = this.stage.clientHeight / 2) {
    const before = this.view.scale;
    this.view.scale = Math.max(0.01, Math.min(before * factor, 6));
    const growth = this.view.scale / before - 1;
    this.pan(-x * growth, -y * growth);
  }

  wheel(event) {
    event.preventDefault();
    const stage = this.stage.getBoundingClientRect();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    this.zoom(Math.exp(-pixels / 500), event.clientX - stage.left, event.clientY - stage.top);
  }

  press(down) {
    if (down.button !== 0) return;
    const id = down.target.closest(".node")?.id ?? "";
    let last = down;
    this.stage.setPointerCapture(down.pointerId);
    this.stage.onpointermove = (event) => {
      if (last === down && Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) < DRAG_PIXELS) return;
      this.pan(event.clientX - last.clientX, event.clientY - last.clientY);
      last = event;
    };
    this.stage.onpointerup = this.stage.onpointercancel = (event) => {
      this.stage.onpointermove = this.stage.onpointerup = this.stage.onpointercancel = null;
      if (last !== down || event.type !== "pointerup") return;
      this.select(id);
      this.report(id);
    };
  }
}

export default function ({ data, parentElement, setTriggerValue }) {
  const frame = parentElement.querySelector(".frame");
  frame.canvas ??= new Canvas(frame);
  frame.canvas.report = (id) => setTriggerValue("clicked", { id });
  frame.canvas.update(data);
}
