// Sliders that report while they are dragged, which Streamlit's own do not.

const REPORT_MS = 120;

function build(row, slider) {
  const label = document.createElement("label");
  label.innerHTML = '<span><b><code></code> = <output></output></b> <small></small></span><input type="range">';
  label.querySelector("code").textContent = slider.name;
  const input = label.querySelector("input");
  input.oninput = () => {
    label.querySelector("output").textContent = input.value;
    row.moved[slider.name] = Number(input.value);
    row.sent = Math.max(row.sent + 1, Date.now());
    row.timer ??= setTimeout(() => {
      row.component.setStateValue("move", { subject: row.subject, value: row.moved, number: row.sent });
      row.timer = null;
    }, REPORT_MS);
  };
  return label;
}

export default function (component) {
  const row = component.parentElement.querySelector("section");
  const { subject, sliders, heard } = component.data;
  row.component = component;
  if (row.subject !== subject || row.children.length !== sliders.length) {
    Object.assign(row, { subject, sent: 0 });
    row.replaceChildren(...sliders.map((slider) => build(row, slider)));
  }
  // An answer to an earlier move must not pull the thumb back.
  if (heard < row.sent) return;
  row.moved = {};
  sliders.forEach(({ name, label, min, max, value, disabled }, k) => {
    const own = row.children[k];
    Object.assign(own.querySelector("input"), { min, max, value, disabled, ariaLabel: name });
    own.querySelector("output").textContent = value;
    own.querySelector("small").textContent = label;
  });
}
