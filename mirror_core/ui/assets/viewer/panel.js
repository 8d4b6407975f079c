// One panel: a canvas for the picture, a second one for the hover, selection and playback
// markers, and the pointer events of both.

const PICK_RADIUS = 26;
const MARKER_COLOUR = "#171b26";
const DRAG_THRESHOLD = 4;
const RADIANS_PER_PIXEL = 0.008;

function cloneTemplate(root, name) {
  return root.querySelector(`template[data-name=${name}]`).content.firstElementChild.cloneNode(true);
}

function toggleFullscreen(element) {
  if (document.fullscreenElement === element) document.exitFullscreen();
  else element.requestFullscreen?.();
}

// Return the cleared 2D context of `canvas`, scaled so that its units are CSS pixels.
function resetCanvas(canvas, { width, height }, ratio = devicePixelRatio) {
  const pixelSize = { width: Math.round(width * ratio), height: Math.round(height * ratio) };
  if (canvas.width !== pixelSize.width || canvas.height !== pixelSize.height) Object.assign(canvas, pixelSize);
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(ratio, ratio);
  return context;
}

class Panel {
  constructor(viewer) {
    this.viewer = viewer;
    this.element = cloneTemplate(viewer.root, "panel");
    this.stage = this.element.querySelector(".stage");
    [this.canvas, this.overlay] = this.stage.querySelectorAll("canvas");
    this.tooltip = this.stage.querySelector(".tooltip");
    this.element.querySelector("[name=fullscreen]").onclick = () => toggleFullscreen(this.element);
    this.element.querySelector("form").onsubmit = (event) => {
      event.preventDefault();
      this.element.querySelector("details").open = false;
      this.downloadImage(Object.fromEntries(new FormData(event.target)));
    };
    this.addPointerListeners();
    viewer.resizeObserver.observe(this.stage);
  }

  get camera() {
    return this.spec.isFlat ? TOP_VIEW : this.viewer.getCamera(this.spec.cameraKey, this.spec.camera);
  }

  get size() {
    return { width: this.stage.clientWidth, height: this.stage.clientHeight };
  }

  setSpec(spec) {
    this.spec = spec;
    this.element.querySelector("h4").textContent = spec.title;
    Object.assign(this.element.querySelector(".subtitle"), { textContent: spec.subtitle ?? "", title: spec.subtitle ?? "" });
    const legend = spec.colour ? `${spec.colour.label}: ${spec.colour.ticks.map(([, text]) => text).join(", ")}` : "";
    this.canvas.ariaLabel = `${spec.title}. ${legend}`;
    this.stage.classList.toggle("rotatable", !spec.isFlat);
  }

  drawInto(context, size, theme) {
    const { scene, state, data } = this.viewer;
    const options = { camera: this.camera, size, theme, hasErrorBars: state.uncertainty, pins: data.pins };
    return drawPicture(context, scene, this.spec, options);
  }

  draw(theme) {
    const { size } = this;
    if (!size.width || !size.height) return;
    // Text grows with the panel, for a projector.
    this.theme = { ...theme, fontScale: clamp(Math.min(size.width / 560, size.height / 500), 0.92, 1.7) };
    this.picture = this.drawInto(resetCanvas(this.canvas, size), size, this.theme);
  }

  drawOverlay() {
    if (!this.picture) return;
    const { hover, state, playback, data } = this.viewer;
    this.overlay.hidden = this.tooltip.hidden = !hover && !playback && state.setting === null && !data.flagged.length;
    if (this.overlay.hidden) return;
    const context = resetCanvas(this.overlay, this.size);
    const { fontScale } = this.theme;
    const locate = (index) => this.picture.markers.find((marker) => marker.index === index)?.pixel;
    const drawRing = (pixel, radius, fill) => {
      if (!pixel) return;
      drawMarker(context, pixel, radius * fontScale, null, "white", 6);
      drawMarker(context, pixel, radius * fontScale, fill, MARKER_COLOUR, 2.5);
    };
    for (const pixel of data.flagged.map(locate).filter(Boolean)) drawMarker(context, pixel, 9, null, "#d6336c", 2.5);
    const trail = playback?.computeTrail(this.picture.pixels);
    if (trail && locate(playback.index)) {
      strokeLine(context, trail, "white", 6 * fontScale);
      strokeLine(context, trail, MARKER_COLOUR, 2.5 * fontScale);
      drawRing(trail.at(-1), 8, "white");
    } else drawRing(locate(state.setting), 8, "white");
    drawRing(locate(hover?.index), 10);
    // With no drawer in view, the responses of a playback are shown in the panel.
    const hasNoDrawer = document.fullscreenElement === this.element;
    if (hover?.panel === this) this.showTooltip(hover.index, locate(hover.index));
    else if (playback && hasNoDrawer) this.showTooltip(playback.index);
    else this.tooltip.hidden = true;
  }

  showTooltip(index, pixel) {
    const { tooltip, viewer, spec } = this;
    const channels = new Set([spec.colour, ...spec.axes].filter((channel) => channel?.kind === "measure"));
    const values = [...channels].map((channel) => `${channel.label}: ${channel.texts[index]}`);
    const [name, details, quote] = tooltip.children;
    name.textContent = viewer.scene.settings.names[index];
    details.textContent = values.join(" · ") || viewer.scene.settings.counts[index];
    quote.textContent = viewer.scene.settings.previews[index]?.[0]?.text ?? "";
    tooltip.hidden = false;
    const { width, height } = this.size;
    let [x, y] = [8, 4];
    if (pixel) {
      x = clamp(pixel[0] - tooltip.offsetWidth / 2, 4, width - tooltip.offsetWidth - 4);
      y = pixel[1] > height / 2 ? pixel[1] - tooltip.offsetHeight - 22 : pixel[1] + 22;
    }
    tooltip.style.translate = `${Math.round(x)}px ${Math.round(y)}px`;
  }

  // The settings that are drawn, with their viewport positions.
  listTargets() {
    const { left, top } = this.stage.getBoundingClientRect();
    return (this.picture?.markers ?? []).map(({ index, pixel, isHidden }) => ({ index, isHidden, x: left + pixel[0], y: top + pixel[1] }));
  }

  pickSetting({ clientX, clientY }) {
    let [nearest, minDistance] = [null, PICK_RADIUS];
    for (const { index, x, y, isHidden } of this.listTargets()) {
      const distance = Math.hypot(x - clientX, y - clientY) * (isHidden ? 2 : 1);
      if (distance <= minDistance) [nearest, minDistance] = [index, distance];
    }
    return nearest;
  }

  addPointerListeners() {
    const { stage, viewer } = this;
    let drag = null;
    stage.onpointerdown = (event) => {
      if (event.button !== 0) return;
      drag = { x: event.clientX, y: event.clientY, camera: this.camera, hasMoved: false };
      stage.setPointerCapture(event.pointerId);
    };
    stage.onpointermove = (event) => {
      if (!drag) return viewer.setHover(this, this.pickSetting(event));
      const [dx, dy] = [event.clientX - drag.x, event.clientY - drag.y];
      drag.hasMoved ||= Math.hypot(dx, dy) > DRAG_THRESHOLD;
      if (!drag.hasMoved || this.spec.isFlat) return;
      const azimuth = drag.camera.azimuth - dx * RADIANS_PER_PIXEL;
      const elevation = clamp(drag.camera.elevation + dy * RADIANS_PER_PIXEL, 0, Math.PI / 2);
      viewer.setHover(this, null);
      viewer.setCamera(this.spec.cameraKey, { ...drag.camera, azimuth, elevation });
    };
    stage.onpointerup = (event) => {
      const index = drag && !drag.hasMoved ? this.pickSetting(event) : null;
      drag = null;
      if (index !== null) viewer.selectSetting(index);
    };
    stage.onpointercancel = () => (drag = null);
    stage.onpointerleave = () => viewer.setHover(this, null);
    stage.ondblclick = () => viewer.setCamera(this.spec.cameraKey, null);
    // The wheel scrolls the page; with Ctrl, or as a pinch, it zooms.
    stage.onwheel = (event) => {
      if (!event.ctrlKey || this.spec.isFlat) return;
      event.preventDefault();
      const zoom = clamp((this.camera.zoom ?? 1) * Math.exp(-clamp(event.deltaY, -20, 20) / 100), 0.5, 8);
      viewer.setCamera(this.spec.cameraKey, { ...this.camera, zoom });
    };
  }

  // A PNG on white from the current camera, of a size in inches.
  async downloadImage(request) {
    const { exportSettings, credit } = this.viewer.data;
    const { scale, ...size } = computeExportSize(request, exportSettings);
    const theme = { ...exportSettings.theme, fontScale: 1 };
    const [picture, image] = [document.createElement("canvas"), document.createElement("canvas")];
    const pictureSize = { ...size, height: size.height - 12 };
    this.drawInto(resetCanvas(picture, pictureSize, scale), pictureSize, theme);
    const context = resetCanvas(image, size, scale);
    context.fillStyle = theme.background;
    context.fillRect(0, 0, size.width + 1, size.height + 1);
    context.drawImage(picture, 0, 0, pictureSize.width, pictureSize.height);
    new LabelLayer(context, theme, size).drawText(credit, [size.width, size.height], { size: 10, colour: theme.muted });
    const png = await new Promise((resolve) => image.toBlob(resolve));
    saveFile(addResolutionChunk(png, request.dpi), `Mirror ${this.spec.title}`, "png");
  }
}
