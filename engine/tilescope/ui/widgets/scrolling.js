// The table loads late, and shrinks when the inspector opens, so this tries for a while or until the person scrolls.
const bringIntoView = ({ selector, row, height }) => {
  const HEADER_PIXELS = 36;
  let tries = 15;
  const attempt = () => {
    const element = document.querySelector(selector);
    if (!element) return;
    if (--tries === 0) clearInterval(window.tilescopeScrolling);
    if (row === undefined) return element.scrollIntoView({ block: "nearest" });
    const room = element.clientHeight - HEADER_PIXELS - height;
    const offset = row * height - element.scrollTop;
    if (0 > offset || offset > room) element.scrollTop = row * height - room / 2;
  };
  clearInterval(window.tilescopeScrolling);
  window.tilescopeScrolling = setInterval(attempt, 120);
  for (const type of ["wheel", "pointerdown"]) {
    addEventListener(type, () => clearInterval(window.tilescopeScrolling), { once: true, capture: true });
  }
};
