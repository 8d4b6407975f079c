// The coordinate frames behind a mirror. A frame lists the world points that must stay in view,
// the padding that its labels need (left, top, right, bottom), and how to draw it.

const FLOOR_LINE_COUNT = 8;
const SHADOW_ALPHA = 0.14;
const FRAME_MARGIN = 0.04;

// The mirror's own space has no units, so it gets a floor and shadows.
function buildFloorFrame(spec, points) {
  const floor = computeRange(points.map((point) => point[2]))[0] - 0.06;
  const dropToFloor = ([x, y]) => [x, y, floor];
  const hasSurface = spec.parts.some((part) => part.triangles.length);
  return {
    extent: hasSurface || spec.isFlat ? [] : points.map(dropToFloor),
    padding: hasSurface ? [34, 22, 34, 22] : [56, 34, 56, 24],
    draw(labels, { project, meshes, curves, markers, box }) {
      const { context } = labels;
      const lineColour = createFadingGrey(context, box, 0.26);
      for (let line = -FLOOR_LINE_COUNT; line <= FLOOR_LINE_COUNT; line++) {
        const offset = line / FLOOR_LINE_COUNT;
        strokeLine(context, [project([offset, -1, floor]), project([offset, 1, floor])], lineColour);
        strokeLine(context, [project([-1, offset, floor]), project([1, offset, floor])], lineColour);
      }
      if (!spec.isFlat) {
        drawShadows(context, meshes, (point) => project(dropToFloor(point)), createFadingGrey(context, box, SHADOW_ALPHA));
        for (const { vertices } of curves) strokeLine(context, vertices.map(dropToFloor).map(project), GRID_COLOUR, 3);
      }
      for (const { point, pixel } of spec.isFlat || hasSurface || markers.length > 120 ? [] : markers) {
        const foot = project(dropToFloor(point));
        strokeLine(context, [foot, pixel], GRID_COLOUR, 1.5);
        drawMarker(context, foot, 2.5, AXIS_COLOUR);
      }
    },
  };
}

function drawShadows(context, meshes, projectOnFloor, fill) {
  context.beginPath();
  for (const { vertices, triangles } of meshes) traceSilhouette(context, vertices.map(projectOnFloor), triangles);
  context.fillStyle = fill;
  context.fill();
}

// Add the union of the triangles to the path. Edges that two of them share cancel out.
function traceSilhouette(context, pixels, triangles) {
  const successors = new Map();
  for (let offset = 0; offset < triangles.length; offset += 3) {
    const corners = [...triangles.subarray(offset, offset + 3)];
    const [a, b, c] = corners.map((index) => pixels[index]);
    if ((b[0] - a[0]) * (c[1] - a[1]) < (b[1] - a[1]) * (c[0] - a[0])) corners.reverse();
    corners.forEach((start, index) => {
      const end = corners[(index + 1) % 3];
      if (!successors.get(end)?.delete(start)) successors.set(start, (successors.get(start) ?? new Set()).add(end));
    });
  }
  // The remaining edges form closed loops, since each vertex has as many entering as leaving.
  for (const [start, ends] of successors) {
    context.moveTo(pixels[start][0], pixels[start][1]);
    for (let remaining = ends; remaining.size; ) {
      const [next] = remaining;
      remaining.delete(next);
      context.lineTo(pixels[next][0], pixels[next][1]);
      remaining = successors.get(next);
    }
  }
}

// A grey of opacity `alpha` at the centre of `box` that fades to nothing toward its edges.
function createFadingGrey(context, box, alpha) {
  const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
  const radius = Math.min(0.62 * Math.sqrt(box.width * box.height), 0.8 * box.height);
  const gradient = context.createRadialGradient(x, y, 0.55 * radius, x, y, radius);
  gradient.addColorStop(0, `rgba(125, 134, 152, ${alpha})`);
  gradient.addColorStop(1, "rgba(125, 134, 152, 0)");
  return gradient;
}

function drawAxisIndicator(labels, spec, camera) {
  const origin = [34 * labels.theme.fontScale, labels.height - 26 * labels.theme.fontScale];
  const [right, up] = computeBasis(camera);
  const length = 18 * labels.theme.fontScale;
  spec.axes.forEach((channel, axis) => {
    const tip = [origin[0] + length * right[axis], origin[1] - length * up[axis]];
    if (!channel?.span || Math.hypot(right[axis], up[axis]) < 0.05) return;
    const colour = channel.isNoise ? WARNING_COLOUR : labels.theme.muted;
    strokeLine(labels.context, [origin, tip], colour, 1.2);
    labels.drawText(channel.shortLabel, tip, { direction: computeDirection(origin, tip), offset: 3, size: 11, colour });
  });
  const noiseAxes = spec.axes.slice(0, spec.isFlat ? 2 : 3).filter((channel) => channel.isNoise && channel.span);
  if (!noiseAxes.length || spec.isNoise) return;
  const text = `Axis ${noiseAxes.map((channel) => channel.shortLabel).join(" and axis ")}: noise`;
  labels.drawText(text, [12, 12], { direction: [1, 0], size: 12, colour: WARNING_COLOUR });
}

function computeLimits(points, axis, margin) {
  const [low, high] = computeRange(points.map((point) => point[axis]));
  return [low - margin, high + margin];
}

const convertToWorld = (spec, axis, value) => (value - 0.5) * spec.scales[axis];

function listWorldTicks(spec, axis, [low, high]) {
  const ticks = spec.axes[axis].ticks.map(([value, text]) => [convertToWorld(spec, axis, value), text]);
  return prioritizeEnds(ticks.filter(([position]) => position >= low && position <= high));
}

// A 2D chart with ticks on the left and bottom edges.
function buildPlaneFrame(spec, points) {
  const margins = [spec.axes[0].isCategorical ? 0.5 / spec.axes[0].ticks.length : FRAME_MARGIN, 0.06];
  const limits = margins.map((margin, axis) => computeLimits(points, axis, margin));
  const [[left, right], [bottom, top]] = limits;
  const labelLength = Math.max(...spec.axes[1].ticks.map(([, text]) => text.length));
  const rightPadding = Math.max(20, ...spec.parts.map((part) => (part.triangles.length ? 0 : 20 + 7 * part.label.length)));
  return {
    extent: [[left, bottom, 0], [right, top, 0]],
    padding: [Math.max(52, 16 + 6.5 * labelLength), 30, rightPadding, 48],
    draw(labels, { project }) {
      const { context, theme } = labels;
      const tickStyle = { offset: 6, size: 12, colour: theme.muted };
      labels.drawText(spec.axes[1].label, [4, project([left, top, 0])[1]], { direction: [1, -1], offset: 6, weight: 600 });
      labels.drawText(spec.axes[0].label, project([(left + right) / 2, bottom, 0]), { direction: [0, 1], offset: 25 * theme.fontScale, weight: 600 });
      for (const [x, text] of listWorldTicks(spec, 0, limits[0])) {
        strokeLine(context, [project([x, bottom, 0]), project([x, top, 0])], GRID_COLOUR);
        labels.drawText(text, project([x, bottom, 0]), { ...tickStyle, direction: [0, 1] });
      }
      for (const [y, text] of listWorldTicks(spec, 1, limits[1])) {
        strokeLine(context, [project([left, y, 0]), project([right, y, 0])], GRID_COLOUR);
        labels.drawText(text, project([left, y, 0]), { ...tickStyle, direction: [-1, 0] });
      }
    },
  };
}

// A floor and the two far walls, with ticks on the two near edges and on the leftmost vertical.
function buildBoxFrame(spec, points) {
  const limits = [0, 1, 2].map((axis) => computeLimits(points, axis, FRAME_MARGIN));
  const floor = limits[2][0];
  const corners = limits[0].flatMap((x) => limits[1].map((y) => [x, y, floor]));
  return {
    extent: corners,
    padding: [70, 30, 70, 44],
    draw(labels, { project, camera, meshes }) {
      const { context, theme } = labels;
      const [right, , toward] = computeBasis(camera);
      const near = [0, 1].map((axis) => limits[axis][Number(toward[axis] > 0)]);
      const far = [0, 1].map((axis) => limits[axis][Number(toward[axis] <= 0)]);
      const tickStyle = { offset: 6, size: 12, colour: theme.muted };
      drawShadows(context, meshes, ([x, y]) => project([x, y, floor]), `rgba(125, 134, 152, ${SHADOW_ALPHA})`);
      for (const axis of [0, 1]) {
        const locate = (position, other, z = floor) => project(axis ? [other, position, z] : [position, other, z]);
        const direction = computeDirection(locate(0, far[1 - axis]), locate(0, near[1 - axis]));
        strokeLine(context, limits[axis].map((position) => locate(position, near[1 - axis])), AXIS_COLOUR);
        for (const [position, text] of listWorldTicks(spec, axis, limits[axis])) {
          strokeLine(context, [locate(position, near[1 - axis]), locate(position, far[1 - axis])], GRID_COLOUR);
          labels.drawText(text, locate(position, near[1 - axis]), { ...tickStyle, direction });
        }
        [38, 56].some((offset) => labels.drawText(spec.axes[axis].label, locate(0, near[1 - axis]), { direction, offset: offset * theme.fontScale, size: 15, weight: 600 }));
      }
      const wall = [[near[0], far[1]], far, [far[0], near[1]]];
      if (dot([...wall[0], 0], right) > dot([...wall[2], 0], right)) wall.reverse();
      strokeLine(context, limits[2].map((z) => project([...wall[0], z])), AXIS_COLOUR);
      labels.drawText(spec.axes[2].label, project([...wall[0], limits[2][1]]), { direction: [0, -1], offset: 8, weight: 600 });
      for (const [z, text] of listWorldTicks(spec, 2, limits[2])) {
        strokeLine(context, wall.map((corner) => project([...corner, z])), GRID_COLOUR);
        labels.drawText(text, project([...wall[0], z]), { ...tickStyle, direction: [-1, 0] });
      }
    },
  };
}

const FRAME_BUILDERS = { floor: buildFloorFrame, plane: buildPlaneFrame, box: buildBoxFrame };
