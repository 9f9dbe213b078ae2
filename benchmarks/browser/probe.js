// Runs before each page's own scripts, and is the same for every viewer. It reports through the console, since
// Netron disables `eval`.

window.probe = (() => {
  const roots = [document];
  const { attachShadow } = Element.prototype;
  Element.prototype.attachShadow = function (options) {
    roots.push(attachShadow.call(this, options));
    return roots.at(-1);
  };

  const probe = { instancesDrawn: 0, inputAt: 0 };
  const { drawElementsInstanced } = WebGL2RenderingContext.prototype;
  WebGL2RenderingContext.prototype.drawElementsInstanced = function (mode, count, type, offset, instances) {
    probe.instancesDrawn += instances;
    drawElementsInstanced.call(this, mode, count, type, offset, instances);
  };
  for (const type of ["pointerup", "keydown"]) addEventListener(type, (event) => (probe.inputAt = event.timeStamp), true);

  probe.all = (selector) => roots.flatMap((root) => [...root.querySelectorAll(selector)]);

  // A mark is added to the first frame in which `holds()`, and Element Timing says when that frame reached the screen.
  // The time counts from the last click or key, or else from the start of navigation.
  probe.reportFrame = (holds) => {
    if (!document.body || !holds()) return void requestAnimationFrame(() => probe.reportFrame(holds));
    const mark = document.createElement("div");
    mark.textContent = ".";
    mark.style.cssText = "position: fixed; left: 0; top: 0; z-index: 2147483647; font: 12px monospace";
    mark.setAttribute("elementtiming", "probe");
    new PerformanceObserver((list, observer) => {
      observer.disconnect();
      mark.remove();
      console.log(`painted ${list.getEntries()[0].renderTime - probe.inputAt}`);
    }).observe({ type: "element" });
    document.documentElement.append(mark);
  };

  return probe;
})();
