// Which part of a drawing the stage shows.

// The scale that is easy to read, the smallest at which a picture opens whole, and the smallest for a selection.
const DESK_SCALES = { readable: 0.95, whole: 0.72, selected: 0.36 };
const PROJECTOR_SCALES = { readable: 1.8, whole: 1.4, selected: 1.7 };
const LARGEST_FIT = 1.5;
const MARGIN_PIXELS = 12;

class Viewport {
  // `view` holds x, y, scale and whether the person has moved it. The caller keeps it, so it outlives the drawing.
  constructor(stage, drawing, view, changed) {
    Object.assign(this, { stage, drawing, view, changed });
  }

  get box() {
    const { x, y, scale } = this.view;
    return { x, y, width: this.stage.clientWidth / scale, height: this.stage.clientHeight / scale };
  }

  get wholeScale() {
    const { width, height } = this.drawing.size;
    const [across, down] = [this.stage.clientWidth - MARGIN_PIXELS, this.stage.clientHeight - MARGIN_PIXELS];
    return Math.max(0.00001, Math.min(across / width, down / height, LARGEST_FIT));
  }

  fit() {
    this.view.scale = this.wholeScale;
    this.view.moved = true;
    this.centre(this.drawing.size.width / 2, this.drawing.size.height / 2);
  }

  // A graph that would be too small to read whole opens on a node instead.
  settle(id, scales) {
    if (this.view.moved) return this.draw();
    this.view.scale = this.wholeScale >= scales.whole ? this.wholeScale : scales.readable;
    this.approach(this.drawing.boxes.get(id) ?? { x: 0, y: 0, width: 0, height: 0 });
  }

  // As near to the middle as the drawing's edges allow.
  approach({ x, y, width, height }) {
    const margin = MARGIN_PIXELS / 2 / this.view.scale;
    const near = (middle, length, span) =>
      span >= length ? length / 2 : Math.max(span / 2 - margin, Math.min(middle, length - span / 2 + margin));
    const [size, box] = [this.drawing.size, this.box];
    this.centre(near(x + width / 2, size.width, box.width), near(y + height / 2, size.height, box.height));
  }

  holdsAll(boxes) {
    const { x, y, width, height } = this.box;
    return boxes.every((box) => box.x >= x && box.y >= y && box.x + box.width <= x + width && box.y + box.height <= y + height);
  }

  reveal(id, scales) {
    const box = this.drawing.boxes.get(id);
    const isTiny = this.view.scale < scales.selected;
    if (isTiny) this.view.scale = scales.readable;
    if (isTiny || !this.holdsAll([box])) this.approach(box);
  }

  centre(x, y) {
    const { width, height } = this.box;
    Object.assign(this.view, { x: x - width / 2, y: y - height / 2 });
    this.draw();
  }

  pan(dx, dy) {
    const { x, y, scale } = this.view;
    Object.assign(this.view, { x: x - dx / scale, y: y - dy / scale, moved: true });
    this.draw();
  }

  zoom(factor, x = this.stage.clientWidth / 2, y = this.stage.clientHeight / 2) {
    const before = this.view.scale;
    this.view.scale = Math.max(this.wholeScale / 4, Math.min(before * factor, 6));
    const growth = this.view.scale / before - 1;
    this.pan(-x * growth, -y * growth);
  }

  draw() {
    const { x, y, width, height } = this.box;
    if (!width || !height) return;
    this.drawing.svg.setAttribute("viewBox", `${x} ${y} ${width} ${height}`);
    this.drawing.follow(this.box, this.view.scale);
    this.changed();
  }
}
