// One laid-out SVG: its nodes, their boxes and edges, and the classes that mark them.

class Drawing {
  constructor(text, stage) {
    this.svg = document.importNode(new DOMParser().parseFromString(text, "image/svg+xml").documentElement, true);
    const { width, height } = this.svg.viewBox.baseVal;
    this.size = { width, height };
    this.edges = [...this.svg.querySelectorAll(".edge")].map((element) => {
      const [source, target] = element.querySelector("title").textContent.split("->");
      return { element, source, target };
    });
    this.svg.querySelectorAll("title").forEach((title) => title.remove());
    this.nodes = new Map([...this.svg.querySelectorAll(".node")].map((node) => [node.id, node]));
    this.origin = this.svg.querySelector(".graph").transform.baseVal.consolidate().matrix;
    stage.replaceChildren(this.svg);
  }

  shape(id) {
    return this.nodes.get(id).querySelector("polygon, path");
  }

  // In the coordinates of the view box.
  box(id) {
    const { x, y, width, height } = this.shape(id).getBBox();
    return { x: x + this.origin.e, y: y + this.origin.f, width, height };
  }

  paint({ nodes, tintsGroups, pending }) {
    const hidden = new Set(pending);
    this.svg.classList.toggle("tinted", tintsGroups);
    this.svg.querySelectorAll(".badge").forEach((badge) => badge.remove());
    for (const [id, { fill, value, fullness, badge }] of Object.entries(nodes)) {
      const node = this.nodes.get(id);
      this.shape(id).setAttribute("fill", fill || "white");
      node.classList.toggle("plain", !fill);
      node.classList.toggle("pending", hidden.has(id));
      for (const name of ["partial", "empty", "beyond"]) node.classList.toggle(name, name === fullness);
      if (value !== undefined) [...node.querySelectorAll("text")].at(-1).textContent = value;
      if (badge) this.addBadge(id, badge);
    }
  }

  addBadge(id, text) {
    const { x, y, width } = this.shape(id).getBBox();
    const badge = makeSvg("text", { class: "badge", x: x + width + 3, y: y + 9 });
    badge.textContent = `▲ ${text}`;
    this.nodes.get(id).append(badge);
  }

  // Gives the class to one node and its edges, and takes it from all others.
  mark(name, id) {
    this.svg.querySelectorAll(`.${name}`).forEach((element) => element.classList.remove(name));
    this.nodes.get(id)?.classList.add(name);
    for (const edge of this.edges) if (edge.source === id || edge.target === id) edge.element.classList.add(name);
  }

  light(ids) {
    const lit = new Set(ids);
    this.svg.classList.toggle("dimmed", lit.size > 0);
    for (const [id, node] of this.nodes) node.classList.toggle("lit", lit.has(id));
    for (const { element, source, target } of this.edges) element.classList.toggle("lit", lit.has(source) && lit.has(target));
  }

  // `along` is -1 for a producer and 1 for a consumer. `across` is -1 or 1 for the next node to that side.
  neighbour(id, along, across, topDown) {
    const place = (node) => {
      const { x, y, width, height } = this.box(node);
      return topDown ? [y + height / 2, x + width / 2] : [x + width / 2, y + height / 2];
    };
    const [rank, side] = place(id);
    const [from, to] = along > 0 ? ["source", "target"] : ["target", "source"];
    const candidates = along
      ? this.edges.filter((edge) => edge[from] === id).map((edge) => edge[to])
      : [...this.nodes.keys()].filter((node) => (place(node)[1] - side) * across > 1);
    const distance = (node) => 20 * Math.abs(place(node)[0] - rank) * !along + Math.abs(place(node)[1] - side);
    return candidates.sort((a, b) => distance(a) - distance(b))[0];
  }
}
