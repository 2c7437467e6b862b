// Line charts as SVG, with a logarithmic y axis. Text only ever goes in as text.
"use strict";

const charts = (() => {
  const WIDTH = 560, HEIGHT = 200, LEFT = 66, RIGHT = 34, TOP = 16, BOTTOM = 22;

  function shape(parent, tag, attributes = {}, text = "") {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.textContent = text;
    return parent ? parent.appendChild(made) : made;
  }

  function range(values, margin, least) {
    const low = values.reduce((a, b) => Math.min(a, b)), high = values.reduce((a, b) => Math.max(a, b));
    const pad = Math.max((high - low) * margin, (least - (high - low)) / 2);
    return [low - pad, high + pad];
  }

  function roundTicks(low, high) {
    const ticks = [];
    if (high / low > 8) {
      for (let power = Math.floor(Math.log10(low)); 10 ** power < high; ++power) {
        if (high / low > 1e8 && power % 2) continue;
        for (const lead of high / low > 300 ? [1] : [1, 2, 5]) ticks.push(lead * 10 ** power);
      }
    } else {
      const rough = (high - low) / 5, unit = 10 ** Math.floor(Math.log10(rough));
      const step = unit * [1, 2, 5, 10].find((lead) => lead * unit >= rough);
      for (let n = Math.ceil(low / step); n * step < high; ++n) ticks.push(n * step);
    }
    return ticks.filter((tick) => tick >= low && tick <= high);
  }

  // Returns a function that claims room for a label on one line, if the label fits there.
  function labelRow() {
    const taken = [];
    return (x, label) => {
      const half = 3.4 * label.length + 4;
      return taken.every(([left, right]) => x + half < left || right < x - half) && taken.push([x - half, x + half]);
    };
  }

  // lines: {points: [[x, y]], colour, dashed, dots}; marks: {from, to, label, size, style};
  // level: {y, label}; describe(x, y, line) gives the caption under the pointer.
  function draw({ title, lines, marks = [], level, xTicks, yLabels, describe, legend }) {
    const all = lines.flatMap((line) => line.points);
    const [x0, x1] = range(all.map((point) => point[0]), 0.02, 1);
    const [y0, y1] = range([...all.map((point) => point[1]), ...(level ? [level.y] : [])].map(Math.log), 0.08, 0.05);
    const across = (x) => +(LEFT + ((x - x0) / (x1 - x0)) * (WIDTH - LEFT - RIGHT)).toFixed(1);
    const down = (y) => +(HEIGHT - BOTTOM - ((Math.log(y) - y0) / (y1 - y0)) * (HEIGHT - TOP - BOTTOM)).toFixed(1);

    const svg = shape(null, "svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": title });
    const axis = shape(svg, "g", { class: "axis" });
    const ticks = roundTicks(Math.exp(y0), Math.exp(y1)), labels = yLabels(ticks);
    ticks.forEach((y, i) => {
      shape(axis, "line", { x1: LEFT, x2: WIDTH - RIGHT, y1: down(y), y2: down(y) });
      shape(axis, "text", { x: LEFT - 5, y: down(y) + 4, "text-anchor": "end" }, labels[i]);
    });
    const fitsBelow = labelRow(), fitsAbove = labelRow();
    for (const [x, label] of xTicks.filter(([x, label]) => fitsBelow(across(x), label))) {
      shape(axis, "line", { x1: across(x), x2: across(x), y1: HEIGHT - BOTTOM, y2: HEIGHT - BOTTOM + 4 });
      shape(axis, "text", { x: across(x), y: HEIGHT - 6, "text-anchor": "middle" }, label);
    }
    for (const { from, to, label, style } of [...marks].sort((a, b) => b.size - a.size)) {
      const mark = shape(svg, "g", { class: `mark ${style}` }), x = across(from);
      shape(mark, "rect", { x, y: TOP, width: across(to) - x, height: HEIGHT - TOP - BOTTOM });
      shape(mark, "line", { x1: x, x2: x, y1: TOP, y2: HEIGHT - BOTTOM });
      if (fitsAbove(x, label)) shape(mark, "text", { x, y: TOP - 4, "text-anchor": "middle" }, label);
    }
    if (level) {
      const mark = shape(svg, "g", { class: "mark level quiet" }), y = down(level.y);
      shape(mark, "line", { x1: LEFT, x2: WIDTH - RIGHT, y1: y, y2: y });
      shape(mark, "text", { x: LEFT + 4, y: y - 4 }, level.label);
    }
    for (const line of lines) {
      const group = shape(svg, "g", { class: line.dashed ? "dashed" : "solid", style: `color: ${line.colour}` });
      const places = line.points.map(([x, y]) => [across(x), down(y)]);
      if (!line.dots) shape(group, "polyline", { points: places.join(" ") });
      for (const [cx, cy] of line.dots || places.length <= 60 ? places : []) {
        shape(group, "circle", { cx, cy, r: line.dashed ? 4 : 2.3 });
      }
    }

    const figure = document.createElement("figure"), caption = document.createElement("figcaption");
    const rest = () => caption.replaceChildren(...(legend || [title]));
    svg.addEventListener("pointerleave", rest);
    svg.addEventListener("pointermove", (event) => {
      const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
      const gap = ([[x, y]]) => Math.hypot(across(x) - at.x, down(y) - at.y);
      const candidates = lines.flatMap((line) => line.points.map((point) => [point, line]));
      const [[x, y], line] = candidates.reduce((best, next) => (gap(next) < gap(best) ? next : best));
      caption.textContent = describe(x, y, line);
    });
    rest();
    figure.append(svg, caption);
    return figure;
  }

  return { draw };
})();
