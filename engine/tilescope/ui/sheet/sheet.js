export default function ({ data, parentElement, setTriggerValue }) {
  const sheet = parentElement.querySelector(".sheet");
  sheet.onclick = (event) => {
    const button = event.target.closest("[data-action]");
    if (button) setTriggerValue("clicked", button.dataset.action);
  };
  // Replacing equal content would drop the focus, and a click that has begun.
  if (sheet.shown === data.html) return;
  const scrolled = sheet.scrollTop;
  sheet.innerHTML = sheet.shown = data.html;
  sheet.scrollTop = scrolled;
  const line = sheet.querySelector(".line.current") ?? (scrolled ? null : sheet.querySelector("button.line"));
  sheet.querySelector(".follow")?.scrollIntoView({ block: "nearest" });
  if (line) requestAnimationFrame(() => bringIntoView(line, sheet));
}

// scrollIntoView would move the page too.
function bringIntoView(line, sheet) {
  const below = line.offsetTop - sheet.scrollTop;
  if (below < 0 || below + line.offsetHeight > sheet.clientHeight) {
    sheet.scrollTop = line.offsetTop - sheet.clientHeight / 2;
  }
}
