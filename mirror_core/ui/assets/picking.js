// Plotly misses clicks in 3D, and never picks a marker on a surface, so project the markers here.

const PICK_RADIUS = 18;
const TICK_LABEL_HEIGHT = 24;

const getScene = (plot) => plot._fullLayout?.scene?._scene;

function multiplyMatrix(matrix, vector) {
  return [0, 1, 2, 3].map((row) => vector.reduce((sum, v, at) => sum + matrix[4 * at + row] * v, 0));
}

function projectScenePoint(plot, point) {
  const scene = getScene(plot);
  const { model, view, projection } = scene.glplot.cameraParams;
  const scaled = ["xaxis", "yaxis", "zaxis"].map(
    (axis, at) => plot._fullLayout.scene[axis].d2l(point[at]) * scene.dataScale[at],
  );
  const [x, y, , w] = multiplyMatrix(projection, multiplyMatrix(view, multiplyMatrix(model, [...scaled, 1])));
  const box = scene.glplot.canvas.getBoundingClientRect();
  return { x: box.left + (box.width * (1 + x / w)) / 2, y: box.top + (box.height * (1 - y / w)) / 2 };
}

function projectPlanePoint(plot, trace, [x, y]) {
  const box = plot.getBoundingClientRect();
  const along = (id, value) => {
    const axis = plot._fullLayout[`${id[0]}axis${id.slice(1)}`];
    return axis._offset + axis.d2p(value);
  };
  return { x: box.left + along(trace.xaxis, x), y: box.top + along(trace.yaxis, y) };
}

// Everything that can be clicked, with its viewport position. Such traces have a `meta`.
function listTargets(plot) {
  return plot._fullData
    .filter((trace) => trace.meta && trace.visible === true)
    .flatMap((trace) =>
      Array.from(trace.customdata, (index, at) => {
        const point = [trace.x[at], trace.y[at], trace.z?.[at]];
        return { index, ...(trace.z ? projectScenePoint(plot, point) : projectPlanePoint(plot, trace, point)) };
      }),
    );
}

// A bar may have no height, so its whole column is the target, down to its tick label.
function pickColumn(plot, { clientX, clientY }) {
  const { xaxis, yaxis } = plot._fullLayout;
  const trace = plot._fullData.find(({ meta }) => meta === "dimensions");
  const { left, top } = plot.getBoundingClientRect();
  const y = clientY - top - yaxis?._offset;
  if (!trace || y < 0 || y > yaxis._length + TICK_LABEL_HEIGHT) return undefined;
  const dimension = Math.round(xaxis.p2d(clientX - left - xaxis._offset));
  return trace.customdata.find((each) => each === dimension);
}

function listenForClicks(plot, onClick) {
  let pressed = null;
  const measureDistance = (event, point) => Math.hypot(event.clientX - point.x, event.clientY - point.y);
  const press = (event) => {
    const onScene = event.button === 0 && event.target.tagName === "CANVAS";
    pressed = onScene ? { x: event.clientX, y: event.clientY } : null;
  };
  const release = (event) => {
    if (!pressed || !getScene(plot) || measureDistance(event, pressed) > 4) return;
    const [nearest] = listTargets(plot).sort((a, b) => measureDistance(event, a) - measureDistance(event, b));
    if (nearest && measureDistance(event, nearest) < PICK_RADIUS) onClick(nearest.index);
  };
  plot.addEventListener("pointerdown", press, true);
  plot.addEventListener("pointerup", release, true);
  plot.addEventListener("click", (event) => {
    const dimension = pickColumn(plot, event);
    if (dimension) onClick(dimension);
  }, true);
  plot.on("plotly_click", ({ points }) => {
    const point = points.find((candidate) => candidate.data.meta === "settings");
    if (point && !getScene(plot)) onClick(point.customdata);
  });
}
