"use strict";

const hasWebGL = Boolean(document.createElement("canvas").getContext("webgl"));
const NARROW_WIDTH = 420;
const config = {
  responsive: true,
  displaylogo: false,
  showSendToCloud: false,
  // The wheel scrolls the page, even over a chart.
  scrollZoom: false,
  modeBarButtonsToRemove: ["select2d", "lasso2d"],
  toImageButtonOptions: { filename: "mirror", scale: 3 },
};

// The figures are stored in the light theme's text and background colours.
const isDark = matchMedia("(prefers-color-scheme: dark)").matches;
const DARK_COLOURS = new Map([
  ["#252a37", "#e6e9ef"],
  ["#ffffff", "#171c26"],
  // The grids of 3D scenes, which cannot be translucent.
  ["#aab0bc", "#4a5366"],
  ["#c9ced8", "#394152"],
]);

function applyTheme(key, value) {
  return (isDark && /color$/.test(key) && DARK_COLOURS.get(value)) || value;
}

// Plotly fits a scene to its height alone, which would cut the sides off a narrow one.
function computeMaxHeight({ scene }, width) {
  if (!scene) return "";
  return `${scene.camera.projection?.type === "orthographic" ? width + 40 : 0.8 * width - 40}px`;
}

function fitNarrowLayout({ template, scene }) {
  const { font, legend, xaxis, yaxis } = template.layout;
  for (const each of [font, legend.font, xaxis.title.font, yaxis.title.font]) each.size -= 2;
  // The vertical title would be cut off, and the heading already names that axis.
  if (scene) scene.zaxis.title.text = " ";
}

for (const chart of document.querySelectorAll(".chart")) {
  const views = chart.querySelectorAll("script");
  const buttons = chart.querySelectorAll(".switch button");
  const renderView = (index) => {
    const { data, layout } = JSON.parse(views[index].textContent, applyTheme);
    chart.querySelector("figcaption").textContent = layout.meta.reading;
    buttons.forEach((button, buttonIndex) => button.setAttribute("aria-pressed", buttonIndex === index));
    const plot = chart.querySelector(".plot");
    plot.style.maxHeight = computeMaxHeight(layout, plot.clientWidth);
    if (plot.clientWidth < NARROW_WIDTH) fitNarrowLayout(layout);
    return Plotly.newPlot(plot, data, layout, config);
  };
  for (const button of buttons) {
    button.addEventListener("click", () => renderView(Number(button.value)));
  }
  if (buttons.length && !hasWebGL) {
    buttons[0].disabled = true;
    document.getElementById("no-webgl").hidden = false;
  }
  // A narrow scene has no room for long axis titles, so one that has them opens as its map.
  const { scene } = JSON.parse(views[0].textContent).layout;
  const isTooNarrow = chart.clientWidth < NARROW_WIDTH && Boolean(scene?.xaxis.title.text);
  renderView(hasWebGL && !isTooNarrow ? 0 : views.length - 1).then(() => chart.classList.add("drawn"));
}
