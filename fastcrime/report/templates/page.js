// Draws the Bokeh plots, and connects each map to its layer switches, its scale bar and its numbers.

const EARTH_RADIUS_M = 6378137;
const BADGE_WIDTH_PX = 27, BADGE_HEIGHT_PX = 18;  // Of a number of two digits, with a gap.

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

// In their order, each number takes the nearest spot where it covers no other, searching in rings around its point.
function spreadNumbers(view, source) {
  const {x_range} = view.model;
  const pixel = (x_range.end - x_range.start) / view.frame.bbox.width;
  if (!(pixel > 0) || Math.abs(pixel / source.spreadFor - 1) < 0.01) return;
  source.spreadFor = pixel;
  const label_x = [], label_y = [];
  const isFree = (x, y) => label_x.every((other, at) =>
    Math.abs(x - other) >= BADGE_WIDTH_PX * pixel || Math.abs(y - label_y[at]) >= BADGE_HEIGHT_PX * pixel);
  for (const [at, x] of source.data.x.entries()) {
    const y = source.data.y[at];
    let spot = [x, y];
    for (let step = 0; !isFree(...spot); step++) {
      const reach = (32 + 8 * Math.floor(step / 16)) * pixel, angle = step * Math.PI / 8;
      spot = [x + reach * Math.cos(angle), y + reach * Math.sin(angle)];
    }
    label_x.push(spot[0]);
    label_y.push(spot[1]);
  }
  source.data = {...source.data, label_x, label_y};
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
  const numbers = view.model.renderers.find((renderer) => renderer.data_source?.name === "numbers");
  if (numbers) {
    view.repainted.connect(() => spreadNumbers(view, numbers.data_source));
    spreadNumbers(view, numbers.data_source);
  }
}

Promise.all(JSON.parse(document.getElementById("plots").textContent).map(draw)).then(() => {
  document.body.dataset.drawn = "true";
});
