function ({ query, page, pages, home, serial }) {
  // By now the person may have moved on, or this may be an old element that is drawn again.
  const here = pages.find((name) => location.pathname.endsWith(`/${name}`)) ?? home;
  if (here !== page || window.tilescopeSerial >= serial) return;
  window.tilescopeSerial = serial;
  history.replaceState({}, "", location.pathname + (query && `?${query}`));
}
