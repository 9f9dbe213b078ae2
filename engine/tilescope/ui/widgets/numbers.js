// The arrow keys step a field for a whole number, as they do in a browser's own.
window.tilescopeStepping ??= (event) => {
  const position = ["ArrowDown", "ArrowUp"].indexOf(event.key);
  const field = event.target.matches?.("input") && event.target.closest('[class*="st-key-number-"]');
  if (position < 0 || !field) return;
  event.preventDefault();
  field.querySelectorAll(".stButton button")[position]?.click();
};
addEventListener("keydown", window.tilescopeStepping);
