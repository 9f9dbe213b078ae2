// Text reaches the page through textContent alone, so a name from a file stays text.

function make(tag, text = "", properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

function button(text, onclick, title = "") {
  return make("button", text, { onclick, title });
}

function makeSvg(tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return Object.assign(element, { textContent: text });
}

// Calls `move` with each pointer event and the one before it, and `end` on release.
function followPointer(element, down, move, end = () => {}) {
  let last = down;
  element.setPointerCapture(down.pointerId);
  element.onpointermove = (event) => {
    if (move(event, last) !== false) last = event;
  };
  element.onpointerup = element.onpointercancel = (event) => {
    element.onpointermove = element.onpointerup = element.onpointercancel = null;
    end(event, last !== down);
  };
}
