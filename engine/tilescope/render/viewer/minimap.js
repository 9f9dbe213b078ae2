// The whole drawing in small, with the viewport on it. It shows only while something is out of sight.

const MINIMAP = { longest: 130, shortest: 44 };

class Minimap {
  constructor(canvas) {
    this.canvas = canvas;
    canvas.onpointerdown = (down) => {
      const go = ({ offsetX, offsetY }) => {
        this.viewport.view.moved = true;
        this.viewport.centre(offsetX / this.scale.x, offsetY / this.scale.y);
      };
      this.isHeld = true;
      go(down);
      followPointer(canvas, down, go, () => {
        this.isHeld = false;
        this.draw();
      });
    };
  }

  load(viewport, nodes) {
    const { drawing } = (this.viewport = viewport);
    const { width, height } = drawing.size;
    const side = (length) => Math.max(MINIMAP.shortest, (MINIMAP.longest * length) / Math.max(width, height));
    this.scale = { x: side(width) / width, y: side(height) / height };
    Object.assign(this.canvas, { width: side(width) * devicePixelRatio, height: side(height) * devicePixelRatio });
    Object.assign(this.canvas.style, { width: `${side(width)}px`, height: `${side(height)}px` });
    // Painted once, since the view moves far more often than the picture changes.
    this.backdrop = make("canvas", "", { width: this.canvas.width, height: this.canvas.height });
    const pen = this.backdrop.getContext("2d");
    for (const [id, box] of drawing.boxes) {
      pen.fillStyle = nodes[id].fill ?? "#8a93a377";
      pen.fillRect(...this.scaled(box));
    }
  }

  scaled({ x, y, width, height }) {
    const [sx, sy] = [this.scale.x * devicePixelRatio, this.scale.y * devicePixelRatio];
    return [x * sx, y * sy, Math.max(width * sx, 1), Math.max(height * sy, 1)];
  }

  draw() {
    this.canvas.hidden = !this.isHeld && this.viewport.holdsAll([...this.viewport.drawing.boxes.values()]);
    if (this.canvas.hidden) return;
    const pen = this.canvas.getContext("2d");
    pen.clearRect(0, 0, this.canvas.width, this.canvas.height);
    pen.drawImage(this.backdrop, 0, 0);
    pen.strokeStyle = getComputedStyle(this.canvas).color;
    pen.lineWidth = 1.5 * devicePixelRatio;
    const [x, y, width, height] = this.scaled(this.viewport.box);
    const [left, top] = [Math.max(x, 1), Math.max(y, 1)];
    const [right, bottom] = [Math.min(x + width, this.canvas.width - 1), Math.min(y + height, this.canvas.height - 1)];
    pen.strokeRect(left, top, right - left, bottom - top);
  }
}
