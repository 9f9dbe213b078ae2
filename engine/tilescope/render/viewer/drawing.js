// One laid-out SVG: its nodes, their boxes and edges, and the classes that mark them.

const NODE_CLASSES = ["partial", "empty", "beyond", "error", "warning"];

// Graphviz's SVG, with each edge's ends moved from its title to its data.
function readSvg(text) {
  const svg = document.importNode(new DOMParser().parseFromString(text, "image/svg+xml").documentElement, true);
  for (const edge of svg.querySelectorAll(".edge")) {
    [edge.dataset.source, edge.dataset.target] = edge.querySelector("title").textContent.split("->");
  }
  svg.querySelectorAll("title").forEach((title) => title.remove());
  return svg;
}

const shapeOf = (node) => node.querySelector("polygon, path");

// From the outline's own numbers, since getBBox would make the browser lay out all the text.
function outlineOf(node) {
  const shape = shapeOf(node);
  const numbers = (shape.getAttribute("d") ?? shape.getAttribute("points")).match(/-?[\d.]+/g).map(Number);
  const [xs, ys] = [0, 1].map((axis) => numbers.filter((_, k) => k % 2 === axis));
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  return { x, y, width: Math.max(...xs) - x, height: Math.max(...ys) - y };
}

// By node, in the coordinates of the view box.
function boxesOf(svg) {
  const { e, f } = svg.querySelector(".graph").transform.baseVal.consolidate().matrix;
  return new Map([...svg.querySelectorAll(".node")].map((node) => [node.id, shifted(outlineOf(node), e, f)]));
}

const shifted = (box, x, y) => ({ ...box, x: box.x + x, y: box.y + y });

class Drawing {
  // `boxes` and `edges` cover the whole picture. `nodes` has the elements that are in the document.
  constructor(svg, boxes, edges) {
    const { width, height } = svg.viewBox.baseVal;
    Object.assign(this, { svg, boxes, edges, size: { width, height }, marks: {}, lit: new Set(), pending: new Set() });
    this.nodes = new Map([...svg.querySelectorAll(".node")].map((node) => [node.id, node]));
  }

  static of({ svg: text }) {
    const svg = readSvg(text);
    return new Drawing(svg, boxesOf(svg), [...svg.querySelectorAll(".edge")].map((edge) => ({ ...edge.dataset })));
  }

  // Called with the part that is on screen, and its scale.
  follow() {}

  paint(picture) {
    this.picture = picture;
    this.svg.classList.toggle("tinted", picture.tintsGroups);
    for (const node of this.nodes.values()) this.paintNode(node);
  }

  paintNode(node) {
    const { fill, value, fullness, alarm, badge } = this.picture.nodes[node.id];
    shapeOf(node).setAttribute("fill", fill ?? "white");
    node.classList.toggle("plain", !fill);
    for (const name of NODE_CLASSES) node.classList.toggle(name, name === fullness || name === alarm);
    node.badge?.remove();
    if (value !== undefined) [...node.querySelectorAll("text")].at(-1).textContent = value;
    if (badge) {
      // In the gap above the node, beside the arrow that arrives. It comes after all nodes, so that none covers it.
      const { x, y, width } = outlineOf(node);
      node.badge = makeSvg("text", { class: "badge", x: x + width / 2 + 7, y: y - 3 }, `▲ ${badge}`);
      node.parentNode.append(node.badge);
    }
  }

  // Gives the class to one node and its edges, and takes it from all others.
  mark(name, id) {
    this.marks[name] = id;
    this.dress(this.svg);
  }

  // Outlines them and, if it `dims`, dims all other nodes. Those that are pending show their titles alone.
  light(lit, pending = [], dims = true) {
    Object.assign(this, { lit: new Set(lit), pending: new Set(pending) });
    this.svg.classList.toggle("dimmed", dims && this.lit.size > 0);
    this.dress(this.svg);
  }

  dress(part) {
    const marks = Object.entries(this.marks);
    for (const { id, classList } of part.querySelectorAll(".node")) {
      for (const [name, marked] of marks) classList.toggle(name, id === marked);
      classList.toggle("lit", this.lit.has(id));
      classList.toggle("pending", this.pending.has(id));
    }
    for (const { dataset: { source, target }, classList } of part.querySelectorAll(".edge")) {
      for (const [name, marked] of marks) classList.toggle(name, source === marked || target === marked);
      classList.toggle("lit", this.lit.has(source) && this.lit.has(target));
    }
  }

  // `along` is -1 for a producer and 1 for a consumer. `across` is -1 or 1 for the next node to that side.
  neighbour(id, along, across, topDown) {
    const place = (node) => {
      const { x, y, width, height } = this.boxes.get(node);
      return topDown ? [y + height / 2, x + width / 2] : [x + width / 2, y + height / 2];
    };
    const [rank, side] = place(id);
    const [from, to] = along > 0 ? ["source", "target"] : ["target", "source"];
    const candidates = along
      ? this.edges.filter((edge) => edge[from] === id).map((edge) => edge[to])
      : [...this.boxes.keys()].filter((node) => (place(node)[1] - side) * across > 1);
    const distance = (node) => 20 * Math.abs(place(node)[0] - rank) * !along + Math.abs(place(node)[1] - side);
    return candidates.reduce((best, node) => (distance(node) < distance(best) ? node : best), candidates[0]);
  }
}
