// From the scene (ui/components/viewer_scene.py) and the view state to a specification per panel.

const MAX_PANEL_COUNT = 6;
const [BASE_SCALE, HEIGHT_SCALE] = [1.3, 0.62];

function decodeArray(base64, ArrayType = Float32Array) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new ArrayType(bytes.buffer);
}

function parseScene(json) {
  const decode = (_, value) => {
    if (value?.float32 !== undefined) return decodeArray(value.float32);
    return value?.uint32 !== undefined ? decodeArray(value.uint32, Uint32Array) : value;
  };
  const scene = JSON.parse(json, decode);
  for (const parameter of scene.parameters) {
    parameter.colour = scene.channels[`parameter:${parameter.name}`];
    parameter.position = scene.channels[`position:${parameter.name}`];
  }
  return scene;
}

const findParameter = (scene, name) => scene.parameters.find((parameter) => parameter.name === name);
const listMembers = (parts) => [...new Set(parts.flatMap((part) => part.members))];

function buildSpecs(scene, state) {
  const colour = scene.channels[state.colour];
  const getParts = (kind) => scene.parts[kind] ?? scene.parts.delaunay;
  const parts = getParts(state.surface);
  if (state.show === "space") return buildSpaceSpecs(scene, state, parts, colour);
  const height = scene.channels[state.height] ?? scene.channels["axis:1"];
  const kinds = height.kind !== "axis" ? ["delaunay"] : state.both ? Object.keys(scene.parts) : [state.surface];
  if (!scene.pairs.length) return buildCurveSpecs(scene, state, getParts(kinds[0]), height, colour);
  return kinds.map((kind) => ({
    ...buildHeightSpec(scene, state, getParts(kind), height, colour),
    ...(kinds.length > 1 && { title: `${height.label}, ${scene.surfaceNames[kind]}` }),
  }));
}

// The mirror's own space: one panel per parameter, or one panel for a chosen colour.
function buildSpaceSpecs(scene, state, parts, colour) {
  const space = scene.spaces[state.space] ?? scene.spaces[0];
  const axes = space.axes.map((id) => scene.channels[id]);
  const maxSpan = Math.max(...axes.map((channel) => channel.span)) || 1;
  const shared = {
    axes,
    scales: axes.map((channel) => channel.span / maxSpan),
    frame: "floor",
    isFlat: state.flat,
    isNoise: axes[0].isNoise,
    cameraKey: space.axes.join(),
    camera: space.camera,
    indices: scene.settings.names.map((_, index) => index),
  };
  if (scene.isAblation && !colour && !state.colours) return [{ ...shared, parts, title: "Each line varies one parameter" }];
  const parameters = state.colours?.map((name) => findParameter(scene, name)) ?? scene.parameters;
  const colours = colour ? [colour] : parameters.slice(0, MAX_PANEL_COUNT).map((parameter) => parameter.colour);
  return colours.map((channel) => {
    const pair = scene.pairs.find((names) => names.includes(channel.parameter)) ?? scene.pairs[0];
    const visible = parts.filter((part) => !part.slice || String(part.parameters) === String(pair));
    const slices = [...new Set(visible.map((part) => part.slice))];
    const subtitle = [slices.length === 1 && slices[0], channel.phrases].filter(Boolean).join(" · ");
    return { ...shared, parts: visible, colour: channel, title: channel.label, subtitle };
  });
}

// A height over two parameters, or its contour map.
function buildHeightSpec(scene, state, parts, height, colour) {
  const pair = scene.pairs[state.pair] ?? scene.pairs[0];
  const [x, y] = pair.map((name) => findParameter(scene, name).position);
  const category = scene.parameters.find((parameter) => !parameter.isNumeric);
  const anchor = state.setting ?? scene.centralIndex;
  parts = parts.filter((part) => part.parameters.every((name) => pair.includes(name)));
  // Of several slices, the one through the selected setting is shown.
  const { slice } = parts.find((part) => part.members.includes(anchor)) ?? parts[0] ?? {};
  parts = parts.filter((part) => part.slice === slice);
  // A map shows one category at a time: that of the selected setting.
  const layers = state.flat && category ? parts.filter((part) => part.members.includes(anchor)) : [];
  if (layers.length) parts = layers;
  const isPartial = layers.length || slice;
  const indices = isPartial ? listMembers(parts) : scene.settings.names.map((_, index) => index);
  // The camera looks from the lowest corner, so that the surface faces it.
  const [slopeX, slopeY] = [x, y].map(({ values }) => {
    const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
    return Math.sign(values.reduce((sum, value, i) => sum + ((value - mean) * (height.values[i] - 0.5) || 0), 0)) || 1;
  });
  colour ??= category && !state.flat ? category.colour : height;
  return {
    title: [height.label, ...layers.map((part) => part.label)].join(", "),
    axes: state.flat ? [x, y, null] : [x, y, height],
    subtitle: slice,
    scales: [BASE_SCALE, BASE_SCALE, HEIGHT_SCALE],
    frame: state.flat ? "plane" : "box",
    isFlat: state.flat,
    isNoise: height.isNoise,
    cameraKey: [...pair, height.id].join(),
    camera: { azimuth: Math.atan2(-0.75 * slopeX, slopeY), elevation: 0.38 },
    colour,
    // The vertical axis is the scale of a colour that repeats the height.
    hasLegend: state.flat || colour !== height,
    parts,
    indices,
  };
}

// With no surface: the height against each parameter, with a curve per category.
function buildCurveSpecs(scene, state, parts, height, colour) {
  const varied = scene.parameters.filter(({ name }) => parts.some((part) => part.parameters[0] === name));
  const candidates = varied.length ? varied : scene.parameters;
  const requested = candidates.filter(({ name }) => state.colours?.includes(name));
  return (requested.length ? requested : candidates).slice(0, MAX_PANEL_COUNT).map((parameter) => {
    const curves = parts.filter((part) => part.parameters[0] === parameter.name);
    const otherMembers = new Set(listMembers(parts)).difference(new Set(listMembers(curves)));
    const category = scene.parameters.find((other) => !other.isNumeric && other !== parameter);
    const axes = [parameter.position, height, null];
    return {
      title: parameter.position.label,
      subtitle: parameter.colour.phrases,
      axes,
      scales: [1, 1, 0],
      frame: "plane",
      isFlat: true,
      isNoise: height.isNoise,
      colour: colour ?? (category ?? parameter).colour,
      hasLegend: Boolean(colour ?? category),
      parts: curves,
      indices: [...scene.settings.names.keys()].filter((index) => !otherMembers.has(index)),
    };
  });
}
