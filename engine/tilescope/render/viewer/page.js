// The exported page. Its pictures are named by the node that opens them, and the first by "".

const LISTED_HITS = 100;
const pictures = JSON.parse(document.getElementById("pictures").textContent);
const { words } = pictures[""];
const viewer = new Viewer(document.querySelector(".frame"), {
  select: (id, by) => by === "pointer" && openFold(id),
  open: openFold,
  search,
});
let shown = "";
let hits = [];

function open(name) {
  shown = name;
  viewer.show(pictures[name]);
  viewer.showTrail(name ? [button(words.overview, () => open("")), make("b", pictures[""].nodes[name].tip[0])] : []);
  lightHits();
}

function openFold(id) {
  if (shown === "" && id && pictures[id]) open(id);
}

function lightHits() {
  viewer.drawing.light(hits.filter((hit) => hit.name === shown || shown === "").map((hit) => (hit.name === shown ? hit.id : hit.name)));
}

// The same queries as in the app: words that must all match, a whole ID or line, or /a pattern/.
function patternsOf(query) {
  if (/^\/.+\/$/.test(query)) return [new RegExp(query.slice(1, -1), "im")];
  return query.split(/\s+/).filter(Boolean).map((word) => {
    const literal = word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    return new RegExp(/^\d+$/.test(word) ? `(^|\\D)${word}$` : /[#:]\d+$/.test(word) ? `${literal}$` : literal, "im");
  });
}

function search(query) {
  let patterns = [];
  let problem = "";
  try {
    patterns = patternsOf(query.trim());
  } catch (error) {
    problem = error.message;
  }
  const matches = ({ tip }) => patterns.length && patterns.every((p) => p.test(tip.join("\n").replace(/ #/g, "\n#")));
  hits = Object.entries(pictures).flatMap(([name, { nodes }]) =>
    Object.entries(nodes).filter(([, node]) => matches(node)).map(([id, { tip }]) => ({ name, id, tip })),
  );
  const rows = hits.slice(0, LISTED_HITS).map(({ tip }) => [tip[0], tip.slice(1, 3).join(" · ")]);
  viewer.finder.list(problem || (patterns.length ? words.found.replace("{count}", hits.length) : ""), rows, (row) => {
    open(hits[row].name);
    viewer.select(hits[row].id);
  });
  lightHits();
}

open("");
