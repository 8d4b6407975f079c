// The element that Plotly draws in.

const LABEL_WIDTH = 70;
const INERTIA_MS = 100;
const LEGEND = { rowHeight: 19, padding: 28, symbolWidth: 45 };
const MAX_LEGEND_ROW_COUNT = 4;

// At most one unused 3D canvas per projection, since a new WebGL context compiles every shader.
const spareCanvases = (window.mirrorSpareCanvases ??= new Map());

// `kind` is "2D" or a 3D projection; Plotly replaces the context when the projection changes.
function createCanvas(kind, chart) {
  return Object.assign(document.createElement("div"), { kind, chart });
}

function acquireCanvas(kind, chart) {
  const spare = spareCanvases.get(kind);
  spareCanvases.delete(kind);
  if (spare && hasLiveContext(spare)) return Object.assign(spare, { chart, style: "" });
  if (spare) destroyCanvas(spare);
  return createCanvas(kind, chart);
}

// A scene needs a size, so the canvas stays in the document.
function hideCanvas(canvas) {
  canvas.style.cssText = "position: fixed; top: 0; left: 0; visibility: hidden; pointer-events: none";
  return document.body.appendChild(canvas);
}

const hasLiveContext = (canvas) => getScene(canvas)?.glplot?.gl.isContextLost() === false;

function releaseCanvas(canvas) {
  canvas.chart = null;
  if (hasLiveContext(canvas) && !spareCanvases.has(canvas.kind)) spareCanvases.set(canvas.kind, hideCanvas(canvas));
  else destroyCanvas(canvas);
}

function destroyCanvas(canvas) {
  canvas.remove();
  // A browser allows only a few WebGL contexts.
  const context = getScene(canvas)?.glplot?.gl;
  Plotly.purge(canvas);
  context?.getExtension("WEBGL_lose_context")?.loseContext();
}

function addListeners(canvas) {
  if (canvas.listening) return;
  canvas.listening = true;
  listenForClicks(canvas, (index) => canvas.chart?.handleClick(index));
  // The mirror viewer previews the dimension under the pointer.
  canvas.on("plotly_hover", ({ points }) => {
    const detail = points.find((point) => point.data.meta === "dimensions")?.customdata;
    if (detail) dispatchEvent(new CustomEvent("mirror-hover-dimension", { detail }));
  });
  canvas.addEventListener("pointerleave", () => dispatchEvent(new CustomEvent("mirror-hover-dimension")));
  for (const event of ["plotly_relayout", "plotly_relayouting"]) {
    canvas.on(event, (change) => change["scene.camera"] && canvas.chart?.handleRotation(change["scene.camera"]));
  }
  // A scene keeps rotating after pointerup, and Plotly emits no event for the final camera.
  const saveCamera = () => getScene(canvas) && canvas.chart?.handleRotation(getScene(canvas).getCamera());
  canvas.addEventListener("pointerup", () => setTimeout(requestAnimationFrame, INERTIA_MS, saveCamera));
}

// Plotly draws a figure again if its legend exceeds the top margin. The row count depends on `width`.
function reserveLegendMargin({ data, layout }, width) {
  const { font, legend: defaults } = layout.template.layout;
  const legend = { ...defaults, ...layout.legend };
  const names = data.filter((trace) => trace.name && trace.showlegend !== false).map(({ name }) => name);
  if (!layout.showlegend || !names.length || legend.orientation !== "h" || legend.y < 1) return;
  const context = new OffscreenCanvas(1, 1).getContext("2d");
  context.font = `${legend.font.size}px ${font.family}`;
  const widths = names.map((name) => context.measureText(name).width + LEGEND.symbolWidth);
  const available = width - layout.margin.l - layout.margin.r;
  const isOneRow = widths.reduce((sum, each) => sum + each) < available;
  const columnCount = isOneRow ? names.length : Math.max(1, Math.floor(available / Math.max(...widths)));
  const rowCount = Math.ceil(names.length / columnCount) + (legend.title?.side === "top");
  // Plotly scrolls a longer legend, at a height that it decides.
  if (rowCount > MAX_LEGEND_ROW_COUNT) return;
  layout.margin.t = Math.max(layout.margin.t, LEGEND.padding + LEGEND.rowHeight * rowCount);
}

// Plotly fits a scene to its height alone, which would cut the sides off a narrow one.
function fitScene({ data, layout }, width, height) {
  const bar = data.find((trace) => trace.marker?.showscale)?.marker.colorbar;
  if (bar?.orientation === "h") height -= 50;
  else if (bar) width -= 90;
  if (!layout.legend) height -= 40;
  const ratio = layout.scene.aspectratio;
  const isOrthographic = layout.scene.camera?.projection?.type === "orthographic";
  const shrink = Math.min(1, isOrthographic ? width / height : (width - LABEL_WIDTH) / height / 1.3);
  for (const side in ratio) ratio[side] *= shrink;
  for (const { marker } of data) if (marker?.size) marker.size *= Math.max(0.75, shrink);
  layout.legend = { ...layout.legend, itemsizing: "constant" };
}
