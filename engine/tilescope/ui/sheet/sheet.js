export default function ({ data, parentElement, setTriggerValue }) {
  const sheet = parentElement.querySelector(".sheet");
  // Replacing equal content would drop the focus, and a click that has begun.
  if (sheet.shown !== data.html) sheet.innerHTML = sheet.shown = data.html;
  sheet.onclick = (event) => {
    const button = event.target.closest("[data-action]");
    if (button) setTriggerValue("clicked", button.dataset.action);
  };
}
