// Draws the Bokeh plots, and connects each map to its layer switches and its scale bar.

const EARTH_RADIUS_M = 6378137;

function showScale(view, bar) {
  const {x_range, y_range} = view.model;
  // Web Mercator stretches lengths by this factor at the middle of the view.
  const stretch = Math.cosh((y_range.start + y_range.end) / 2 / EARTH_RADIUS_M);
  const metresPerPixel = (x_range.end - x_range.start) / view.frame.bbox.width / stretch;
  const most = 150 * metresPerPixel;
  const unit = 10 ** Math.floor(Math.log10(most));
  const metres = unit * [5, 2, 1].find((step) => step * unit <= most);
  if (!Number.isFinite(metres)) return;
  bar.style.width = `${metres / metresPerPixel}px`;
  bar.textContent = metres >= 1000 ? `${metres / 1000} km` : `${metres} m`;
}

// Data turns translucent over a base map, so that streets show through.
function fadeOverBase(plot) {
  const base = plot.renderers.find((renderer) => renderer.name === "base");
  if (!base) return;
  for (const {glyph} of plot.renderers) {
    if (glyph?.type === "Rect") glyph.setv({fill_alpha: base.visible ? 0.6 : 1, line_alpha: base.visible ? 0 : 1});
    if (glyph?.type === "Image") glyph.global_alpha = base.visible ? 0.6 : 1;
  }
}

async function draw(item) {
  const views = await Bokeh.embed.embed_item(item);
  const view = views.roots[0];
  const block = document.getElementById(item.target_id).closest(".block");
  for (const box of block.querySelectorAll("[data-layer]")) {
    const layer = view.model.renderers.find((renderer) => renderer.name === box.dataset.layer);
    box.addEventListener("change", () => {
      layer.visible = box.checked;
      fadeOverBase(view.model);
    });
  }
  fadeOverBase(view.model);
  const bar = block.querySelector(".scale");
  if (bar) {
    view.repainted.connect(() => showScale(view, bar));
    showScale(view, bar);
  }
}

Promise.all(JSON.parse(document.getElementById("plots").textContent).map(draw)).then(() => {
  document.body.dataset.drawn = "true";
});
