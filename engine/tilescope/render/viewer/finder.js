// The search box and its list of hits.

const TYPING_PAUSE_MS = 250;

class Finder {
  constructor(bar, search, leave) {
    this.input = bar.querySelector(".query");
    this.hits = bar.querySelector(".hits");
    this.leave = leave;
    this.input.oninput = () => {
      this.isWaiting = true;
      this.wantsFirst = false;
      this.hits.replaceChildren(make("p", this.input.value && this.searching));
      this.open(true);
      clearTimeout(this.timer);
      this.timer = setTimeout(() => search(this.input.value), TYPING_PAUSE_MS);
    };
    this.input.onfocus = () => this.open(true);
    bar.addEventListener("focusout", (event) => this.open(bar.contains(event.relatedTarget)));
    // Safari gives a button no focus, so the list would close before the click.
    this.hits.onmousedown = (event) => event.preventDefault();
    bar.onkeydown = (event) => this.key(event);
  }

  open(isOpen) {
    this.isOpen = isOpen;
    this.hits.hidden = !isOpen || !this.hits.firstChild?.textContent;
  }

  list(summary, rows, choose) {
    const buttons = rows.map(([title, detail], row) => {
      const hit = button("", () => {
        this.leave();
        choose(row);
      });
      hit.append(make("b", title), make("small", detail));
      return hit;
    });
    this.hits.replaceChildren(make("p", summary, { role: "status" }), ...buttons);
    this.open(this.isOpen);
    if (this.wantsFirst) buttons[0]?.click();
    this.isWaiting = this.wantsFirst = false;
  }

  key(event) {
    const stops = [this.input, ...this.hits.querySelectorAll("button")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      stops[stops.indexOf(event.target) + step]?.focus();
    } else if (event.key === "Enter" && event.target === this.input) {
      this.wantsFirst = this.isWaiting;
      stops[1]?.click();
    } else if (event.key === "Escape" && !(event.target === this.input && this.input.value)) this.leave();
    event.stopPropagation();
  }
}
