const CONFIG = {
  displayModeBar: false,
  showSendToCloud: false,
  showTips: false,
  plotGlPixelRatio: Math.min(2, Math.max(1, devicePixelRatio)),
};
const RETRY_MS = 15;

function loadPlotly(address) {
  return (window.mirrorPlotly ??= new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement("script"), { src: address, onload, onerror }));
  }));
}

const hasWebGL = () =>
  (window.mirrorWebGL ??= Boolean(document.createElement("canvas").getContext("webgl")));

// One chart at a time, with a pause in which the browser can show it.
function enqueueTask(work) {
  const pause = () => new Promise((resume) => setTimeout(resume));
  const before = window.mirrorQueue ?? Promise.resolve();
  window.mirrorQueue = before.then(work).then((drew) => drew && pause(), console.error);
}

class Chart {
  constructor(root) {
    this.root = root;
    this.plot = root.querySelector(".plot");
    root.hidden = false;
    for (const button of root.querySelectorAll(".views button")) {
      button.onclick = () => this.send("flat", button.value);
    }
    root.querySelector("form").onsubmit = (event) => {
      event.preventDefault();
      root.querySelector("details").open = false;
      this.downloadImage(event.submitter.value, Object.fromEntries(new FormData(event.target)));
    };
    // The style sheet gives the colour a transition, so that a change of theme fires this event.
    root.ontransitionend = (event) => event.target === root && this.redraw();
    // The wheel scrolls the page; with Ctrl, or as a pinch, it zooms.
    this.plot.addEventListener("wheel", (event) => event.ctrlKey || event.stopPropagation(), true);
    this.plot.ondblclick = () => this.resetCamera();
    this.plot.targets = () => listTargets(this.canvas);
    this.resizing = new ResizeObserver(() => this.redraw());
    this.resizing.observe(this.plot);
  }

  show(data, send) {
    const changed = data.figure !== this.data?.figure;
    Object.assign(this, { data, send });
    const { root } = this;
    if (changed) {
      delete root.dataset.drawn;
      this.drawn = null;
    }
    const { meta, scene } = JSON.parse(data.figure).layout;
    root.dataset.chart = data.key;
    root.querySelector("h4").textContent = meta.name;
    root.querySelector("figcaption").textContent = meta.reading;
    root.querySelector("[value=svg]").hidden = Boolean(scene);
    root.querySelector(".views").hidden = !data.view;
    for (const button of root.querySelectorAll(".views button")) {
      button.setAttribute("aria-pressed", button.value === data.view);
      button.disabled = button.value === "3D" && !hasWebGL();
      button.title = button.disabled ? "This browser has no WebGL" : "";
    }
    this.plot.style.height = data.height;
    if (data.view === "3D" && !hasWebGL()) send("flat", "always");
    else this.redraw();
  }

  buildFigure(colours, width, height) {
    const recolour = (key, value) => (key.endsWith("color") && colours[value]) || value;
    const figure = JSON.parse(this.data.figure, recolour);
    const camera = JSON.parse(sessionStorage.getItem(this.data.camera));
    const { scene } = figure.layout;
    if (scene && camera) scene.camera = camera;
    if (scene) fitScene(figure, width, height);
    return figure;
  }

  async downloadImage(format, request) {
    const { exportSettings, credit } = this.data;
    if (format === "svg") request.dpi = exportSettings.pixelsPerInch;
    const size = computeExportSize(request, exportSettings);
    const figure = this.buildFigure({}, size.width, size.height);
    const config = { plotGlPixelRatio: Math.min(4, Math.max(2, size.scale)) };
    // An image cannot use the page's web font, and text laid out for that would overlap in another.
    figure.layout.font = { ...figure.layout.font, family: exportSettings.theme.fontFamily };
    const font = { size: 9, color: exportSettings.theme.muted };
    figure.layout.title = { text: credit, font, x: 1, y: 0, xanchor: "right", yanchor: "bottom", pad: { r: 3, b: 3 } };
    const image = await (await fetch(await Plotly.toImage({ ...figure, config }, { format, ...size }))).blob();
    saveFile(format === "png" ? addResolutionChunk(image, request.dpi) : image, figure.layout.meta.name, format);
  }

  redraw() {
    enqueueTask(() => this.draw());
  }

  async draw() {
    await loadPlotly(this.data.library);
    const { root, plot, data } = this;
    const { clientWidth: width, clientHeight: height } = plot;
    if (!width || (data.view === "3D" && !hasWebGL())) return false;
    // While the page is being replaced, this figure and its size may be about to change.
    clearTimeout(this.retry);
    if (document.querySelector("[data-stale=true]")) {
      this.retry = setTimeout(() => this.redraw(), RETRY_MS);
      return false;
    }
    const theme = getComputedStyle(root);
    const signature = [data.figure, data.camera, width, height, theme.color].join();
    if (signature === this.drawn) return false;
    this.drawn = signature;
    delete root.dataset.drawn;
    const colours = { [data.textColour]: theme.color, [data.backgroundColour]: theme.backgroundColor };
    const figure = this.buildFigure(colours, width, height);
    const { scene } = figure.layout;
    if (!scene) reserveLegendMargin(figure, width);
    const kind = scene ? (scene.camera?.projection?.type ?? "perspective") : "2D";
    if (this.canvas?.kind !== kind) {
      if (this.canvas) releaseCanvas(this.canvas);
      this.canvas = plot.appendChild(acquireCanvas(kind, this));
    }
    await Plotly.react(this.canvas, figure.data, { ...figure.layout, width, height }, CONFIG);
    addListeners(this.canvas);
    root.dataset.drawn = scene ? "3D" : "2D";
    return true;
  }

  handleClick(index) {
    if (this.data.clickable) this.send("click", index);
  }

  handleRotation(camera) {
    const serialized = JSON.stringify(camera);
    if (serialized === sessionStorage.getItem(this.data.camera)) return;
    sessionStorage.setItem(this.data.camera, serialized);
    for (const { chart } of document.querySelectorAll(".mirror-chart[data-drawn='3D']")) {
      if (chart !== this && chart.data.camera === this.data.camera) {
        Plotly.relayout(chart.canvas, { "scene.camera": JSON.parse(serialized) });
      }
    }
  }

  resetCamera() {
    const { scene } = JSON.parse(this.data.figure).layout;
    if (scene) Plotly.relayout(this.canvas, { "scene.camera": scene.camera });
  }

  release() {
    if (this.canvas) releaseCanvas(this.canvas);
    this.canvas = this.drawn = null;
    delete this.root.dataset.drawn;
  }

  close() {
    this.resizing.disconnect();
    enqueueTask(() => this.release());
  }
}

export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".mirror-chart");
  if (!data.figure) {
    root?.remove();
    scheduleWarmup(data);
    return handleNavigation();
  }
  root.chart ??= new Chart(root);
  root.chart.show(data, setTriggerValue);
  return () => queueMicrotask(() => root.isConnected || root.chart.close());
}
