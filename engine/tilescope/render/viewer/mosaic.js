// A drawing of many patches, each a copy of one of a few patterns. Every node and edge is always drawn, as plain
// outlines. A patch gets its text and its own elements while it is on screen and large enough to read, or pointed at.

const SMALLEST_DETAILED_SCALE = 0.3;
const PATCH_MARGIN = { side: 6, top: 20 };

const rectanglePath = ({ x, y, width, height }) => `M${x},${y}h${width}v${height}h${-width}z`;

// Relative to the patch's corner.
const frameOf = ({ width, height }) => {
  const { side, top } = PATCH_MARGIN;
  return { x: -side, y: -top, width: width + 2 * side, height: height + top + side };
};

function readPattern(text) {
  const svg = readSvg(text);
  const { width, height } = svg.viewBox.baseVal;
  const graph = svg.querySelector(".graph");
  const lines = [...svg.querySelectorAll(".edge > path")].map((path) => path.getAttribute("d")).join("");
  const edges = [...svg.querySelectorAll(".edge")].map((edge) => edge.dataset);
  return { graph, width, height, lines, edges, boxes: boxesOf(svg), operations: svg.querySelectorAll(".operation").length };
}

// A curve from one box to another, with an arrow's head.
function linkPath(from, to, topDown) {
  const turned = ({ x, y, width, height }) => (topDown ? [x + width / 2, y, y + height] : [y + height / 2, x, x + width]);
  const point = (across, along) => (topDown ? `${across},${along}` : `${along},${across}`);
  const [[a, , start], [b, end]] = [turned(from), turned(to)];
  const bend = Math.max(40, (end - start) / 2);
  const curve = `M${point(a, start)}C${point(a, start + bend)} ${point(b, end - bend)} ${point(b, end)}`;
  return `${curve}M${point(b - 3, end - 6)}L${point(b, end)}L${point(b + 3, end - 6)}`;
}

class Mosaic extends Drawing {
  static of({ patterns: texts, patches: places, links: pairs, topDown }) {
    const patterns = texts.map(readPattern);
    const [boxes, edges, homes] = [new Map(), [], new Map()];
    const patches = places.map(([number, x, y, title, colour]) => {
      const [pattern, first] = [patterns[number], boxes.size];
      const named = (id) => `n${first + Number(id.slice(1))}`;
      const patch = { pattern, named, title, colour, box: { x, y, width: pattern.width, height: pattern.height } };
      for (const [id, box] of pattern.boxes) {
        boxes.set(named(id), shifted(box, x, y));
        homes.set(named(id), patch);
      }
      for (const { source, target } of pattern.edges) edges.push({ source: named(source), target: named(target) });
      return patch;
    });
    const links = pairs.map(([a, b]) => {
      const [source, target] = [`n${a}`, `n${b}`];
      return { source, target, path: linkPath(boxes.get(source), boxes.get(target), topDown) };
    });
    const reach = (end) => patches.reduce((most, { box }) => Math.max(most, end(box)), 0) + PATCH_MARGIN.top;
    const viewBox = `0 0 ${reach(({ x, width }) => x + width)} ${reach(({ y, height }) => y + height)}`;
    const mosaic = new Mosaic(makeSvg("svg", { viewBox, class: "mosaic" }), boxes, edges.concat(links));
    mosaic.build(patches, links, homes);
    return mosaic;
  }

  build(patches, links, homes) {
    Object.assign(this, { patches, links, homes });
    // One path for each patch that links lead to, so that the browser can skip those that are out of sight.
    for (const incoming of Map.groupBy(links, ({ target }) => homes.get(target)).values()) {
      this.svg.append(makeSvg("path", { class: "lines", d: incoming.map(({ path }) => path).join("") }));
    }
    for (const patch of patches) {
      const { pattern, title, colour, box } = patch;
      patch.element = makeSvg("g", { class: "patch", transform: `translate(${box.x} ${box.y})` });
      patch.element.onpointerenter = () => this.detail(patch);
      if (title) patch.element.append(makeSvg("rect", { ...frameOf(box), rx: 8, color: colour }));
      patch.sketch = makeSvg("g", { class: "sketch" });
      patch.lines = makeSvg("path", { class: "lines", d: pattern.lines, transform: pattern.graph.getAttribute("transform") });
      patch.element.append(patch.sketch);
      this.svg.append(patch.element);
    }
    this.svg.dataset.operations = patches.reduce((sum, { pattern }) => sum + pattern.operations, 0);
    this.litBoxes = makeSvg("path", { class: "lit-boxes" });
    this.markedLinks = makeSvg("path", { class: "marked-links" });
    this.svg.append(this.litBoxes, this.markedLinks);
  }

  follow(view, scale) {
    const isNear = ({ x, y, width, height }) =>
      x < view.x + view.width && view.x < x + width && y < view.y + view.height && view.y < y + height;
    const marked = Object.values(this.marks).map((id) => this.homes.get(id));
    const isReadable = scale >= SMALLEST_DETAILED_SCALE;
    this.svg.classList.toggle("far", !isReadable);
    for (const patch of this.patches) {
      if (marked.includes(patch) || (isReadable && isNear(patch.box))) this.detail(patch);
      else this.simplify(patch);
    }
  }

  detail(patch) {
    if (patch.copy) return;
    patch.copy = makeSvg("g", {});
    const title = makeSvg("text", { class: "title", x: 2, y: -6 }, patch.title);
    patch.copy.append(this.endsOfLinks(patch), title, patch.pattern.graph.cloneNode(true));
    for (const { dataset } of patch.copy.querySelectorAll(".edge")) {
      Object.assign(dataset, { source: patch.named(dataset.source), target: patch.named(dataset.target) });
    }
    for (const node of patch.copy.querySelectorAll(".node")) {
      node.id = patch.named(node.id);
      this.nodes.set(node.id, node);
      this.paintNode(node);
    }
    this.dress(patch.copy);
    patch.sketch.replaceWith(patch.copy);
  }

  // Links pass behind the frames, so those that end in this one are drawn again, cut to it.
  endsOfLinks(patch) {
    const { x, y } = patch.box;
    const own = this.links.filter(({ source, target }) => [source, target].some((id) => this.homes.get(id) === patch));
    const d = patch.title ? own.map(({ path }) => path).join("") : "";
    const ends = makeSvg("path", { class: "lines", d, transform: `translate(${-x} ${-y})` });
    ends.style.clipPath = `path("${rectanglePath(shifted(frameOf(patch.box), x, y))}") view-box`;
    return ends;
  }

  simplify(patch) {
    if (!patch.copy) return;
    for (const { id } of patch.copy.querySelectorAll(".node")) this.nodes.delete(id);
    patch.copy.replaceWith(patch.sketch);
    patch.copy = null;
  }

  paint(picture) {
    super.paint(picture);
    for (const { pattern, named, sketch, lines } of this.patches) {
      const byFill = Map.groupBy(pattern.boxes, ([id]) => picture.nodes[named(id)].fill ?? "#8a93a3");
      const paths = [...byFill].map(([fill, boxes]) => makeSvg("path", { fill, d: boxes.map(([, box]) => rectanglePath(box)).join("") }));
      sketch.replaceChildren(lines, ...paths);
    }
  }

  mark(name, id) {
    if (this.homes.has(id)) this.detail(this.homes.get(id));
    super.mark(name, id);
    const marked = Object.values(this.marks);
    const own = this.links.filter(({ source, target }) => marked.includes(source) || marked.includes(target));
    this.markedLinks.setAttribute("d", own.map(({ path }) => path).join(""));
  }

  light(lit, pending, dims) {
    super.light(lit, pending, dims);
    this.litBoxes.setAttribute("d", lit.filter((id) => this.boxes.has(id)).map((id) => rectanglePath(this.boxes.get(id))).join(""));
  }
}
