// The mirror viewer. It owns the view state, draws each change at once, and then sends the state
// to the server, which keeps it in the URL and replies with any data that the state needs.

const SYNC_DELAY_MS = 250;
const SERVER_KEYS = ["word", "prompt", "responses"];

class Viewer {
  constructor(root, data) {
    Object.assign(this, { root, panels: [], panelPool: [], hover: null, playback: null, revision: data.revision });
    this.plot = root.querySelector(".plot");
    this.plot.targets = (panel = 0) => this.panels[panel].listTargets();
    this.drawer = new Drawer(this);
    this.resizeObserver = new ResizeObserver(() => this.hasResized() && this.requestFrame(true));
    // The style sheet gives the colour a transition, so that a change of theme fires this event.
    root.ontransitionend = (event) => event.target === root && this.requestFrame(true);
    root.onpointerleave = () => this.syncTimer && this.syncState();
    document.fonts.ready.then(() => this.requestFrame(true));
    this.previewAxis = ({ detail }) => {
      if (!this.data.followsPointer || detail === this.previewedAxis) return;
      this.previewedAxis = detail;
      this.renderState();
    };
    addEventListener("mirror-hover-dimension", this.previewAxis);
    this.addControlListeners();
  }

  update(data, send) {
    const previous = this.data;
    Object.assign(this, { data, send });
    if (data.scene !== previous?.scene) this.scene = parseScene(data.scene);
    // A reply to an older state must not undo what the user has done since.
    if (data.revision >= this.revision) this.state = data.state;
    const { root, scene, state } = this;
    if (state.setting >= scene.settings.names.length) state.setting = null;
    if (String(scene.settings.names) !== this.settingSignature) this.playback = this.hover = null;
    this.settingSignature = String(scene.settings.names);
    root.hidden = false;
    root.dataset.chart = data.key;
    root.classList.toggle("with-controls", data.controls);
    root.style.setProperty("--height", data.height);
    root.classList.toggle("autoplaying", Boolean(data.autoplay));
    if (!previous || !data.controls) this.drawer.element.hidden = data.controls ? state.setting === null : !data.autoplay;
    if (data.autoplay !== previous?.autoplay || !this.playback) this.startAutoplay(previous?.autoplay);
    this.renderState(data.scene !== previous?.scene || this.serializeInputs() !== this.inputs);
  }

  // All that the picture depends on, other than the scene and the camera.
  serializeInputs() {
    const { state, data } = this;
    return JSON.stringify([{ ...state, setting: this.hasLayers && state.setting }, data.pins, data.cameraId]);
  }

  startAutoplay(previousName) {
    const parameter = findParameter(this.scene, this.data.autoplay);
    if (parameter) this.playback = new Playback(this.scene, parameter, this.scene.centralIndex, true);
    else if (previousName) this.playback = null;
  }

  // Whether the selected setting decides which slice or category is drawn.
  get hasLayers() {
    return this.state.show !== "space" && this.scene.pairs.length > 0 && this.scene.parts.delaunay.length > 1;
  }

  setState(changes) {
    Object.assign(this.state, changes);
    this.revision++;
    clearTimeout(this.syncTimer);
    const needsServer = SERVER_KEYS.some((key) => key in changes);
    this.syncTimer = setTimeout(() => this.syncState(), needsServer ? 0 : SYNC_DELAY_MS);
    // A selection changes only the overlay.
    this.renderState(Object.keys(changes).join() !== "setting" || this.hasLayers);
  }

  syncState() {
    clearTimeout(this.syncTimer);
    this.syncTimer = null;
    if (this.root.isConnected) this.send("view", { ...this.state, revision: this.revision });
  }

  selectSetting(index) {
    if (!this.data.clickable) return;
    this.playback = null;
    if (this.data.controls) this.drawer.element.hidden = false;
    this.setState({ setting: index });
  }

  setDrawerOpen(isOpen) {
    if (isOpen) return this.selectSetting(this.state.setting ?? this.scene.centralIndex);
    this.stopPlayback();
    this.drawer.element.hidden = true;
    this.renderState(false);
  }

  setHover(panel, index) {
    if (index === (this.hover?.index ?? null)) return;
    this.hover = index === null ? null : { panel, index };
    panel.stage.classList.toggle("over-setting", index !== null);
    this.requestFrame(false);
  }

  // The first camera is stored, so that a filter or a rebuilt study does not turn the picture.
  getCamera(key, initial) {
    const storageKey = `${this.data.cameraId} ${key}`;
    const stored = JSON.parse(sessionStorage.getItem(storageKey));
    if (!stored) sessionStorage.setItem(storageKey, JSON.stringify(initial));
    return stored ?? initial;
  }

  setCamera(key, camera) {
    sessionStorage.setItem(`${this.data.cameraId} ${key}`, JSON.stringify(camera));
    this.requestFrame(true);
  }

  startPlayback() {
    const { scene, state } = this;
    const parameter = findParameter(scene, this.getControl("sweep").value) ?? scene.parameters[0];
    this.playback = new Playback(scene, parameter, state.setting ?? scene.centralIndex, false);
    this.drawer.element.hidden = false;
    this.renderState(false);
  }

  stopPlayback() {
    if (this.playback) this.selectSetting(this.playback.index);
  }

  getControl(name) {
    return this.root.querySelector(`[name=${name}]`);
  }

  addControlListeners() {
    const { root } = this;
    for (const button of root.querySelectorAll("button[data-key]")) {
      button.onclick = () => this.setState({ [button.dataset.key]: JSON.parse(button.value) });
    }
    const bindSelect = (name, getChanges) => (this.getControl(name).onchange = ({ target }) => this.setState(getChanges(target.value)));
    bindSelect("colour", (colour) => ({ colour: colour || null }));
    bindSelect("height", (height) => ({ height }));
    bindSelect("word", (word) => ({ word }));
    bindSelect("surface", (kind) => (kind === "both" ? { both: true } : { both: false, surface: kind }));
    for (const name of ["space", "pair", "prompt"]) bindSelect(name, (index) => ({ [name]: Number(index) }));
    this.getControl("uncertainty").onclick = () => this.setState({ uncertainty: !this.state.uncertainty });
    this.getControl("drawer").onclick = () => this.setDrawerOpen(this.drawer.element.hidden);
    this.getControl("play").onclick = () => (this.playback ? this.stopPlayback() : this.startPlayback());
    this.getControl("sweep").onchange = () => this.playback && this.startPlayback();
    this.getControl("expand").onclick = () => toggleFullscreen(root);
  }

  renderControls() {
    const { root, scene, state } = this;
    const isSpace = state.show === "space";
    const listChannels = (...kinds) =>
      Object.values(scene.channels).filter(({ kind }) => kinds.includes(kind)).map(({ id, label }) => [id, label]);
    const fill = (name, options, value) => setOptions(this.getControl(name), options, value);
    const defaultColour = isSpace ? "Each parameter" : "Automatic";
    const measures = listChannels("measure").filter(([id]) => id !== "word");
    const word = scene.hasText ? [["word", "A word or phrase"]] : [];
    const height = scene.channels[state.height];
    fill("colour", [["", defaultColour], ...listChannels("parameter"), ...measures, ...word], state.colour);
    fill("height", isSpace ? [] : [...listChannels("axis"), ...measures], state.height);
    fill("space", isSpace ? scene.spaces.map(({ label }, index) => [index, label]) : [], state.space);
    fill("pair", isSpace ? [] : scene.pairLabels.map((label, index) => [index, label]), state.pair);
    const hasKinds = scene.parts.delaunay.length && (isSpace || height?.kind !== "measure");
    const both = !isSpace && scene.pairs.length ? [["both", "Both"]] : [];
    fill("surface", hasKinds ? [...Object.entries(scene.surfaceNames), ...both] : [], state.both && both.length ? "both" : state.surface);
    fill("sweep", scene.parameters.map(({ name, position }) => [name, position.label]), this.getControl("sweep").value || scene.parameters.find(({ isNumeric }) => isNumeric)?.name);
    fill("prompt", scene.prompts, state.prompt);
    const wordInput = this.getControl("word");
    wordInput.hidden = state.colour !== "word";
    if (document.activeElement !== wordInput) wordInput.value = state.word;
    for (const button of root.querySelectorAll("button[data-key]")) {
      button.ariaPressed = state[button.dataset.key] === JSON.parse(button.value);
    }
    root.querySelector(".projection").hidden = !isSpace && !scene.pairs.length;
    Object.assign(this.getControl("uncertainty"), { ariaPressed: state.uncertainty, hidden: !scene.channels["axis:1"].intervals });
    this.getControl("drawer").ariaPressed = !this.drawer.element.hidden;
    this.getControl("play").textContent = this.playback ? "Pause" : "Play";
    this.getControl("play").ariaPressed = Boolean(this.playback);
    const { sentence, caption } = isSpace ? (scene.spaces[state.space] ?? scene.spaces[0]) : (height ?? {});
    const colourSentence = state.colour === "word" ? scene.wordMessage : null;
    const lead = root.querySelector(".sentence");
    lead.textContent = colourSentence ?? scene.channels[state.colour]?.sentence ?? sentence ?? "";
    Object.assign(root.querySelector(".caption"), { textContent: caption ?? "", title: caption ?? "" });
  }

  renderState(hasPictureChanged = true) {
    const { scene, data, plot } = this;
    const state = { ...this.state, setting: this.playback?.index ?? this.state.setting };
    if (this.previewedAxis) state.height = `axis:${this.previewedAxis}`;
    if (hasPictureChanged) {
      this.inputs = this.serializeInputs();
      const specs = buildSpecs(scene, state);
      // A removed panel is kept with its canvases, which are costly to allocate.
      for (const panel of this.panels.slice(specs.length)) panel.element.remove();
      this.panels = specs.map((_, index) => (this.panelPool[index] ??= new Panel(this)));
      plot.append(...this.panels.slice(plot.children.length).map((panel) => panel.element));
      specs.forEach((spec, index) => this.panels[index].setSpec(spec));
      plot.dataset.count = specs.length;
    }
    if (data.controls) this.renderControls();
    this.drawer.render();
    this.requestFrame(hasPictureChanged);
  }

  hasResized() {
    return JSON.stringify(this.panels.map((panel) => panel.size)) !== this.sizes;
  }

  requestFrame(hasPictureChanged) {
    this.isPictureStale ||= hasPictureChanged;
    delete this.root.dataset.drawn;
    this.frame ??= requestAnimationFrame((time) => this.drawFrame(time));
  }

  drawFrame(time) {
    this.frame = null;
    if (!this.root.isConnected) return;
    const { playback, panels } = this;
    const [previousIndex, previousPosition] = [playback?.index, playback?.position];
    if (playback && !playback.advance(time)) return this.stopPlayback();
    if (playback?.index !== previousIndex) this.renderState(this.hasLayers);
    const needsPicture = this.isPictureStale || this.hasResized();
    if (needsPicture) {
      const style = getComputedStyle(this.root);
      const muted = `color-mix(in srgb, ${style.color} 66%, ${style.backgroundColor})`;
      for (const panel of panels) panel.draw({ text: style.color, muted, background: style.backgroundColor, fontFamily: style.fontFamily });
      this.sizes = JSON.stringify(panels.map((panel) => panel.size));
      this.isPictureStale = false;
    }
    if (needsPicture || !this.root.dataset.drawn || playback?.position !== previousPosition) {
      for (const panel of panels) panel.drawOverlay();
      this.root.dataset.drawn ??= panels[0].spec.isFlat ? "2D" : "3D";
    }
    if (playback) this.frame ??= requestAnimationFrame((next) => this.drawFrame(next));
  }

  close() {
    this.resizeObserver.disconnect();
    removeEventListener("mirror-hover-dimension", this.previewAxis);
  }
}

export default function ({ data, parentElement, setStateValue }) {
  const root = parentElement.querySelector(".mirror-viewer");
  root.viewer ??= new Viewer(root, data);
  root.viewer.update(data, setStateValue);
  return () => queueMicrotask(() => root.isConnected || root.viewer.close());
}
