// The exported page. Its pictures are named by the node that opens them, the first by "", and that of
// every operation by "whole".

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
  const here = make("b", name === "whole" ? words.whole : name ? pictures[""].nodes[name].tip[0] : words.overview);
  const unfold = make("span");
  if (pictures.whole && name !== "whole") unfold.append(button(words.unfold, () => open("whole")));
  viewer.showTrail(name ? [button(words.overview, () => open("")), here, unfold] : pictures.whole ? [here, unfold] : []);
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
  // An operation of a first member is in the whole graph too.
  const distinct = [...Map.groupBy(hits, ({ tip }) => tip[0]).values()].map(([hit]) => hit);
  const rows = distinct.slice(0, LISTED_HITS).map(({ tip }) => [tip[0], tip.slice(1, 3).join(" · ")]);
  viewer.finder.list(problem || (patterns.length ? words.found.replace("{count}", distinct.length) : ""), rows, (row) => {
    open(distinct[row].name);
    viewer.select(distinct[row].id);
  });
  lightHits();
}

open("");
viewer.select(pictures[""].selected);
