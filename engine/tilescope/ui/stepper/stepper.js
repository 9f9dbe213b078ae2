// Keeps its own position, so that quick key presses add up while the server is still drawing an earlier one.

const PLAY_MS = 1800;
const STEPS = { ArrowLeft: -1, ArrowRight: 1, PageUp: -1, PageDown: 1 };
const USES_ARROWS = "input, textarea, select, [role=slider], [role=radio], [role=combobox]";

function make(tag, className, properties = {}) {
  return Object.assign(document.createElement(tag), { className }, properties);
}

class Stepper {
  constructor(bar) {
    this.sent = 0;
    this.back = make("button", "back", { onclick: () => this.step(-1) });
    this.next = make("button", "next", { onclick: () => this.step(1) });
    this.play = make("button", "play", { onclick: () => this.toggle() });
    this.range = make("input", "", { type: "range", min: 0, oninput: () => this.jump(Number(this.range.value)) });
    this.count = make("span", "count");
    bar.append(this.back, this.next, this.play, this.range, this.count);
    const listener = (event) => (bar.isConnected ? this.key(event) : removeEventListener("keydown", listener, true));
    addEventListener("keydown", listener, true);
  }

  get isWaiting() {
    return this.data.heard < this.sent;
  }

  update(component) {
    const isNew = component.data.subject !== this.data?.subject;
    ({ data: this.data } = this.component = component);
    if (isNew) [this.sent, this.isPlaying] = [0, false];
    if (!this.isWaiting) this.position = this.data.position;
    this.draw();
  }

  draw() {
    const { last, words } = this.data;
    this.isPlaying &&= this.position < last;
    this.back.textContent = `← ${words.back}`;
    this.next.textContent = `${(this.position >= last && words.onward) || words.next} →`;
    this.play.textContent = this.isPlaying ? words.pause : words.play;
    this.back.title = this.next.title = words.keys;
    this.back.disabled = this.position === 0;
    this.next.disabled = this.position >= last && !words.onward;
    this.play.hidden = this.range.hidden = Boolean(words.onward);
    Object.assign(this.range, { max: last, value: this.position, ariaLabel: words.step });
    const first = words.onward ? 1 : 0;
    this.count.textContent = `${Math.min(this.position, last) + first} / ${last + first}`;
    clearTimeout(this.timer);
    if (this.isPlaying && !this.isWaiting) this.timer = setTimeout(() => this.go(this.position + 1), PLAY_MS);
  }

  go(wanted) {
    const { last, words, subject } = this.data;
    const position = Math.max(0, Math.min(wanted, last + Boolean(words.onward)));
    if (position !== this.position && this.next.isConnected) {
      this.position = position;
      this.sent = Math.max(this.sent + 1, Date.now());
      this.component.setStateValue("move", { subject, value: position, number: this.sent });
    }
    this.draw();
  }

  jump(position) {
    this.isPlaying = false;
    this.go(position);
  }

  step(by) {
    this.jump(this.position + by);
  }

  toggle() {
    this.isPlaying = !this.isPlaying;
    if (this.isPlaying) this.go(this.position < this.data.last ? this.position + 1 : 0);
    else this.draw();
  }

  key(event) {
    const [target] = event.composedPath();
    if (!STEPS[event.key] || event.ctrlKey || event.metaKey || event.altKey || event.shiftKey) return;
    if (event.key.startsWith("Arrow") && target.matches?.(USES_ARROWS)) return;
    event.preventDefault();
    event.stopPropagation();
    this.step(STEPS[event.key]);
  }
}

export default function (component) {
  const bar = component.parentElement.querySelector("section");
  bar.stepper ??= new Stepper(bar);
  bar.stepper.update(component);
}
