// The first figure of a kind takes several times as long as the next, since the browser loads and
// compiles Plotly on first use. So small ones are drawn off screen, once the page has settled.

const WARMUP_DELAY_MS = 1500;
const WARMUP_POLL_MS = 150;

async function drawOffscreen() {
  const canvas = hideCanvas(createCanvas("2D", null));
  const y = [0, 1, 3];
  const z = [y, y.toReversed()];
  const traces = [
    { type: "heatmap", z },
    { type: "contour", z },
    { type: "bar", y, text: y },
    { type: "scatter", y, error_y: { value: 1 } },
  ];
  await Plotly.newPlot(canvas, traces, { width: 300, height: 300 }, CONFIG);
  Plotly.purge(canvas);
  canvas.remove();
  return true;
}

// Shaders are compiled per WebGL context, so each scene is kept as a spare for a chart to take.
// Each step adds one trace kind, which bounds the time for which it can delay an input event.
async function warmUpScenes(library, fontFamily, waitForInactivity) {
  const points = { x: [0, 0.5, 1], y: [0, 10, 5], z: [-0.5, 0, 0.5] };
  const traces = [
    { type: "scatter3d", mode: "lines", ...points },
    { type: "mesh3d", i: [0], j: [1], k: [2], intensity: points.x, showscale: false, ...points },
    { type: "scatter3d", mode: "markers", ...points },
  ];
  const steps = [[{ type: "scatter3d" }], ...traces.map((_, index) => traces.slice(0, index + 1))];
  for (const projection of ["perspective", "orthographic"]) {
    await waitForInactivity();
    if (!hasWebGL()) return;
    await loadPlotly(library);
    const canvas = hideCanvas(createCanvas(projection, null));
    for (const step of steps) {
      const scene = { camera: { projection: { type: projection } } };
      for (const axis of "xyz") scene[`${axis}axis`] = { nticks: 6 };
      const layout = { scene, font: { family: fontFamily }, showlegend: false, width: 200, height: 200 };
      await waitForInactivity();
      await Plotly.react(canvas, step, layout, CONFIG);
    }
    releaseCanvas(canvas);
  }
}

// Return a function that resolves after WARMUP_DELAY_MS without an input event or a drawn frame.
function watchActivity(signal) {
  let lastActive = performance.now();
  const recordActivity = () => (lastActive = performance.now());
  for (const kind of ["pointermove", "pointerdown", "keydown", "wheel"]) {
    addEventListener(kind, recordActivity, { capture: true, passive: true, signal });
  }
  const observer = new MutationObserver(recordActivity);
  observer.observe(document, { subtree: true, attributeFilter: ["data-drawn"] });
  signal.onabort = () => observer.disconnect();
  return async () => {
    do await new Promise((resume) => setTimeout(resume, WARMUP_POLL_MS));
    while (performance.now() - lastActive < WARMUP_DELAY_MS);
  };
}

function scheduleWarmup({ library, fontFamily }) {
  window.mirrorWarmupTimer ??= setTimeout(async () => {
    enqueueTask(() => loadPlotly(library).then(drawOffscreen));
    const controller = new AbortController();
    await warmUpScenes(library, fontFamily, watchActivity(controller.signal)).catch(console.error);
    controller.abort();
  }, WARMUP_DELAY_MS);
}
