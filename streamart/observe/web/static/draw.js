// Charts and bitmaps. Their colours come from the style sheet.

const SVG = "http://www.w3.org/2000/svg";

export function newChart() {
  const svg = document.createElementNS(SVG, "svg");
  svg.classList.add("chart");
  svg.ariaHidden = "true";
  return svg;
}

// From zero to the highest value, the latest on the right.
export function drawChart(svg, values) {
  if (!svg.firstChild) {
    svg.setAttribute("viewBox", "0 0 100 100");
    svg.setAttribute("preserveAspectRatio", "none");
    svg.append(document.createElementNS(SVG, "path"), document.createElementNS(SVG, "path"));
  }
  const series = values.length === 1 ? [...values, ...values] : values;
  const top = Math.max(...series) || 1;
  const line = series.map((value, at) => `${(100 * at) / (series.length - 1)} ${96 - (88 * value) / top}`).join("L");
  svg.firstChild.setAttribute("d", line && `M0 100L${line}L100 100Z`);
  svg.lastChild.setAttribute("d", line && `M${line}`);
}

// Counts arrive in batches, which would make a steady stream look jagged.
export function smoothed(values) {
  return values.map((value, at) => ((values[at - 1] ?? value) + 2 * value + (values[at + 1] ?? value)) / 4);
}

// Row by row from the top left, as a near square. Returns how many bits are set.
export function drawTemplate(canvas, template, width, pixels) {
  const bytes = atob(template);
  const columns = Math.ceil(Math.sqrt(width));
  const cell = Math.ceil((pixels * devicePixelRatio) / columns);
  const side = cell >= 4 ? cell - Math.ceil(cell / 8) : cell;
  canvas.width = columns * cell;
  canvas.height = Math.ceil(width / columns) * cell;
  const context = canvas.getContext("2d");
  context.fillStyle = getComputedStyle(canvas).color;
  let set = 0;
  for (let bit = 0; bit < width; bit++) {
    const on = (bytes.charCodeAt(bit >> 3) >> (7 - (bit & 7))) & 1;
    set += on;
    context.globalAlpha = on ? 1 : 0.1;
    context.fillRect((bit % columns) * cell, Math.floor(bit / columns) * cell, side, side);
  }
  return set;
}
