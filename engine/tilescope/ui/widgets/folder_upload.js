// Packs a folder into one tar.gz, and gives that to Streamlit's uploader. Sent one by one, each file would cost a
// request and a redrawing of the whole list. `data` has the texts, the suffixes that are read, and the uploader's class.

const BLOCK = 512;
const AHEAD = 16;
const bytes = (text) => new TextEncoder().encode(text);
const padding = (size) => new Uint8Array(-size & (BLOCK - 1));

function header(name, size, type) {
  const block = new Uint8Array(BLOCK);
  const put = (at, text) => block.set(bytes(text), at);
  put(0, name);
  put(124, size.toString(8).padStart(11, "0"));
  put(148, " ".repeat(8));
  put(156, type);
  put(257, "ustar  ");
  put(148, `${block.reduce((sum, byte) => sum + byte).toString(8).padStart(6, "0")}\0`);
  return block;
}

// Each name is a GNU long name, which has no limit. A file that is never read is sent empty, so it is still listed.
async function member({ path, file }, suffixes) {
  const isRead = suffixes.some((suffix) => path.toLowerCase().endsWith(suffix));
  const [name, content] = [bytes(`${path}\0`), new Uint8Array(isRead ? await file.arrayBuffer() : 0)];
  const withHeader = (data, type) => [header("-", data.length, type), data, padding(data.length)];
  return [...withHeader(name, "L"), ...withHeader(content, "0")].filter((part) => part.length);
}

async function pack(files, suffixes, report) {
  const { readable, writable } = new CompressionStream("gzip");
  const writer = writable.getWriter();
  const write = async () => {
    for (let first = 0; first < files.length; first += AHEAD) {
      report(first);
      const members = await Promise.all(files.slice(first, first + AHEAD).map((file) => member(file, suffixes)));
      for (const part of members.flat()) await writer.write(part);
    }
    await writer.write(new Uint8Array(2 * BLOCK));
    await writer.close();
  };
  return (await Promise.all([new Response(readable).blob(), write()]))[0];
}

async function* filesUnder(entry) {
  if (entry.isFile) return yield { path: entry.fullPath.slice(1), file: await new Promise((...ends) => entry.file(...ends)) };
  const reader = entry.createReader();
  for (let some; (some = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    for (const inner of some) yield* filesUnder(inner);
  }
}

// It lies outside the component, which goes when its menu closes.
function progressBar() {
  document.querySelector(".ts-packing")?.remove();
  const box = Object.assign(document.createElement("div"), { className: "ts-packing", role: "status" });
  const [text, bar] = ["div", "progress"].map((tag) => box.appendChild(document.createElement(tag)));
  document.body.append(box);
  return { box, text, bar };
}

async function upload(listing, { texts, suffixes, uploader, mostFiles }) {
  const { box, text, bar } = progressBar();
  try {
    const found = await listing;
    if (!found.length) throw new Error(texts.empty);
    if (found.length > mostFiles) throw new Error(texts.tooMany);
    const [folder] = found[0].path.split("/");
    const files = found.map(({ path, file }) => ({ path: path.slice(path.indexOf("/") + 1), file }));
    const packed = await pack(files, suffixes, (done) => {
      text.textContent = texts.packing.replace("{done}", done).replace("{count}", files.length);
      bar.value = done / files.length;
    });
    const transfer = new DataTransfer();
    transfer.items.add(new File([packed], `${folder}.tar.gz`));
    // A page without a sidebar has no uploader, so the files wait for one that has.
    let input;
    text.textContent = texts.waiting;
    while (!(input = document.querySelector(`.${uploader} input[type=file]`))) await new Promise((go) => setTimeout(go, 200));
    input.files = transfer.files;
    input.dispatchEvent(new Event("change", { bubbles: true }));
    box.remove();
  } catch (error) {
    text.textContent = `${texts.failed} ${error.message}`;
    bar.replaceWith(Object.assign(document.createElement("button"), { textContent: texts.close, onclick: () => box.remove() }));
  }
}

export default function ({ data, parentElement }) {
  const [zone, input, button] = ["section", "input", "button"].map((tag) => parentElement.querySelector(tag));
  button.textContent = data.texts.label;
  zone.querySelector("small").textContent = data.texts.drop;
  button.onclick = () => input.click();
  input.onchange = () => {
    upload([...input.files].map((file) => ({ path: file.webkitRelativePath, file })), data);
    input.value = "";
  };
  zone.ondragover = (event) => event.preventDefault();
  zone.ondrop = (event) => {
    event.preventDefault();
    const entry = event.dataTransfer.items[0]?.webkitGetAsEntry();
    if (entry) upload(Array.fromAsync(filesUnder(entry)), data);
  };
}
