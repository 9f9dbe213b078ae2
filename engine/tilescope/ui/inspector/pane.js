// Shows `data`, which is markup, and reports the `data-pick` of a clicked element.
export default function ({ data, parentElement, setTriggerValue }) {
  const pane = parentElement.querySelector(".pane");
  pane.onclick = (event) => {
    const picked = event.target.closest("[data-pick]");
    if (picked) setTriggerValue("picked", picked.dataset.pick);
  };
  if (pane.shown === data) return;
  const scrolled = pane.scrollTop;
  pane.innerHTML = pane.shown = data;
  pane.scrollTop = scrolled;

  // scrollIntoView would move the page too.
  const row = pane.querySelector(".current") ?? (scrolled ? null : pane.querySelector("[data-pick]"));
  if (!row) return;
  requestAnimationFrame(() => {
    const below = row.offsetTop - pane.scrollTop;
    if (below < 0 || below + row.offsetHeight > pane.clientHeight) {
      pane.scrollTop = row.offsetTop - pane.clientHeight / 2;
    }
  });
}
