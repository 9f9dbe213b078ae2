// The viewer as a Streamlit component. `data` has:
// - a picture's stamp, and the picture itself the first time;
// - the marks: selected, lit, dims, pending, query and hits;
// - the glossary's terms, isPresenting, and isPreview, for which the server waits until it is painted;
// - the controls of four strips: trail, stepper, actions and picker;
// - `heard`, the number of the last event that the server has acted on.

// It outlives a canvas, which a change of page takes away.
const held = {};

// A tab in the background paints nothing.
const afterPainting = (act) => (document.hidden ? setTimeout(act) : requestAnimationFrame(() => setTimeout(act)));

function control({ name, text, tip, options, chosen, isHint }, send) {
  if (options) {
    const select = make("select", "", { onchange: () => send("control", name, select.selectedIndex), ariaLabel: text });
    select.append(...options.map((option, k) => new Option(option, k, false, k === chosen)));
    return select;
  }
  return name ? button(text, () => send("control", name), tip) : make(isHint ? "small" : "b", text, { title: text });
}

class Canvas {
  constructor(frame, query) {
    this.frame = frame;
    this.sent = 0;
    this.shown = {};
    this.viewer = new Viewer(frame, {
      select: (id, by) => this.send(by, id),
      open: (id) => this.send("open", id),
      search: (text) => this.component.setStateValue("query", { text, at: Date.now() }),
    });
    this.viewer.finder.input.value = query;
  }

  send(kind, name, value = 0) {
    this.sent = Math.max(this.sent + 1, Date.now());
    this.component.setTriggerValue("event", { kind, name, value, number: this.sent, layout: this.viewer.picture?.layout });
  }

  // Rebuilding a part that is the same would close its open list and drop its focus.
  ifChanged(name, value, apply) {
    const text = JSON.stringify(value);
    if (this.shown[name] !== text) apply();
    this.shown[name] = text;
  }

  update(component) {
    const { data } = (this.component = component);
    const { viewer } = this;
    if (data.picture) Object.assign(held, { stamp: data.stamp, picture: data.picture });
    if (held.stamp !== data.stamp) return component.setTriggerValue("missed", Date.now());
    const controls = (list) => list.map((each) => control(each, (...event) => this.send(...event)));
    const fill = (name, elements) => {
      const strip = this.frame.querySelector(`.${name}`);
      const hadFocus = strip.matches(":focus-within");
      strip.replaceChildren(...elements);
      if (hadFocus) viewer.stage.focus();
    };
    this.ifChanged("trail", [data.trail, data.stepper], () => {
      const stepper = make("span");
      stepper.append(...controls(data.stepper));
      fill("trail", data.trail.length ? [...controls(data.trail), stepper] : []);
    });
    for (const name of ["actions", "picker"]) this.ifChanged(name, data[name], () => fill(name, controls(data[name])));
    this.frame.classList.toggle("presenting", data.isPresenting);
    Object.assign(viewer, { terms: data.terms, scales: data.isPresenting ? PROJECTOR_SCALES : DESK_SCALES });
    this.ifChanged("picture", data.stamp, () => {
      viewer.show(held.picture);
      if (data.isPreview) afterPainting(() => this.component.setTriggerValue("painted", Date.now()));
    });
    viewer.drawing.light(data.lit, data.pending, data.dims);
    // An answer to an earlier key press must not take the selection back.
    const isCurrent = data.heard >= this.sent || Date.now() - this.sent > 3000 || !viewer.selected;
    // The keyboard can rest on a box, which the server does not count as selected.
    const isOnBox = !data.selected && viewer.drawing.nodes.get(viewer.selected)?.matches(".fold, .subgraph");
    if (isCurrent && !isOnBox && data.selected !== viewer.selected) viewer.select(data.selected);
    // Back can bring another search. While the field has the focus, the server merely lags behind it.
    this.ifChanged("query", data.query, () => {
      if (!viewer.finder.input.matches(":focus")) viewer.finder.input.value = data.query;
    });
    if (data.query !== viewer.finder.input.value) return;
    if (viewer.finder.isWaiting) delete this.shown.hits;
    this.ifChanged("hits", data.hits, () => viewer.finder.list(...data.hits, (row) => this.send("hit", "", row)));
  }
}

export default function (component) {
  const frame = component.parentElement.querySelector(".frame");
  frame.canvas ??= new Canvas(frame, component.data.query);
  frame.canvas.update(component);
}
