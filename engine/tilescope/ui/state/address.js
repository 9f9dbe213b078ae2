function ({ places, home, cookie }) {
  // Tabs that opened at the same moment have different tokens, so each puts its own back before a reload.
  window.tilescopeCookie = cookie;
  const keepCookie = () => (document.cookie = `${window.tilescopeCookie}; path=/; SameSite=Strict`);
  keepCookie();
  if (Object.hasOwn(history, "pushState")) return;
  addEventListener("pagehide", keepCookie);

  // Streamlit adds a history entry for each change of the address. Only a move that the person made deserves one:
  // not a selection, and not the completing of an address that was given in part.
  let hasActed = false;
  for (const kind of ["pointerdown", "keydown", "input", "change", "drop"]) {
    addEventListener(kind, () => (hasActed = true), true);
  }
  addEventListener("popstate", () => (hasActed = false));
  const placeOf = ({ pathname, searchParams }) =>
    JSON.stringify((places[pathname.split("/").pop()] ?? places[home]).map((name) => searchParams.getAll(name)));
  history.pushState = (state, unused, url) => {
    const [from, to] = [new URL(location), new URL(url, location)];
    const isMove = from.pathname !== to.pathname || (hasActed && placeOf(from) !== placeOf(to));
    if (isMove) hasActed = false;
    History.prototype[isMove ? "pushState" : "replaceState"].call(history, state, unused, url);
  };
}
