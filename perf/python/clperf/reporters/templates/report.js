// The page's behaviour: theme, filter, and charts that are drawn when they come into view.
"use strict";

const clperf = (() => {
  const data = JSON.parse(document.getElementById("data").textContent);
  const all = (selector) => [...document.querySelectorAll(selector)];
  const short = (value) => String(+value.toPrecision(4));
  const day = (seconds) => new Date(1000 * seconds).toISOString().slice(0, 10);

  function duration(ns) {
    const [unit, size] = [["s", 1e9], ["ms", 1e6], ["µs", 1e3]].find((each) => ns >= each[1]) || ["ns", 1];
    return `${short(ns / size)} ${unit}`;
  }

  function spaced(count, most) {
    const shown = Math.min(count, most);
    return Array.from({ length: shown }, (_, i) => Math.round((i * (count - 1)) / Math.max(shown - 1, 1)));
  }

  function historyChart(series, values, title, yLabel, level) {
    const runs = series.runs.map((id) => data.runs[id]);
    const points = values.map((value, index) => [index, value]).filter(([, value]) => value);
    if (!points.length) return "";
    const place = (time) => runs.findIndex(([when]) => when >= Math.round(time));
    const marks = series.changes.map((change) => ({
      from: place(change.first_time) - 0.5,
      to: place(change.last_time) - 0.5,
      label: `${change.ratio > 1 ? "+" : ""}${(100 * (change.ratio - 1)).toFixed(1)}%`,
      style: change.ratio > 1 ? "worse" : "better",
    }));
    const flagged = points.filter(([index]) => index in series.flagged);
    return charts.draw({
      title, marks, yLabel, level,
      lines: [{ points, colour: "var(--c0)" }, { points: flagged, colour: "var(--bad)", dots: true }],
      xTicks: spaced(points.length, 5).map((i) => [points[i][0], day(runs[points[i][0]][0])]),
      describe: (index, value) => {
        const [time, commit, driver] = runs[index];
        return `${day(time)}: ${yLabel(value)} ${series.flagged[index] || ""}, commit ${commit || "unknown"}, driver ${driver}`;
      },
    });
  }

  function loaded(id, series) {
    for (const place of all(`.history[data-series="${id}"]:empty`)) {
      place.append(
        historyChart(series, series.times, "Time", duration),
        historyChart(series, series.ratios, "Ratio to the baseline", short, { y: 1, label: "" }),
      );
      if (!place.children.length) place.append("This case has never had a time.");
    }
  }

  function drawSweep(place) {
    const sweep = data.sweeps[place.dataset.sweep];
    const variants = [...new Set(sweep.lines.map((line) => line.label))];
    const colour = (label) => `var(--c${variants.indexOf(label) % 7})`;
    const lines = sweep.lines.map((line) => ({
      ...line, colour: colour(line.label), points: line.points.map(([size, rate]) => [Math.log2(size), rate]),
    }));
    const size = (x) => (Number.isInteger(x) && x >= 10 ? `2^${x}` : String(Math.round(2 ** x)));
    const sizes = [...new Set(lines.flatMap((line) => line.points.map(([x]) => x)))].sort((a, b) => a - b);
    const legend = variants.map((label) => {
      const key = document.createElement("span");
      key.textContent = `● ${label}`;
      key.style.color = colour(label);
      return key;
    });
    place.append(charts.draw({
      title: sweep.title, lines,
      legend: [...legend, `${lines.some((line) => line.dashed) ? "○ baseline; " : ""}${sweep.unit} by elements`],
      level: sweep.ceiling && { y: sweep.ceiling, label: "copy bandwidth" },
      xTicks: sizes.filter((_, i) => i % Math.ceil(sizes.length / 10) === 0).map((x) => [x, size(x)]),
      yLabel: short,
      describe: (x, y, line) => `${line.label}${line.dashed ? ", baseline" : ""} at ${size(x)}: ${short(y)} ${sweep.unit}`,
    }));
  }

  const inView = new IntersectionObserver((sightings) => {
    for (const { target } of sightings.filter((sighting) => sighting.isIntersecting)) {
      inView.unobserve(target);
      if (target.dataset.sweep) {
        drawSweep(target);
      } else {
        document.body.appendChild(document.createElement("script")).src = `series/${target.dataset.series}.js`;
      }
    }
  }, { rootMargin: "600px" });
  all(".history, .sweep").forEach((place) => inView.observe(place));

  document.addEventListener("click", ({ target }) => {
    if (!target.dataset.opens) return;
    const row = target.closest("tr"), opening = target.getAttribute("aria-expanded") === "false";
    target.setAttribute("aria-expanded", opening);
    if (!opening) return row.nextElementSibling.remove();
    const below = document.createElement("tr"), cell = below.insertCell();
    const place = cell.appendChild(document.createElement("div"));
    below.dataset.find = row.dataset.find;
    cell.colSpan = row.cells.length;
    place.className = "history";
    place.dataset.series = target.dataset.opens;
    row.after(below);
    inView.observe(place);
  });

  const filter = document.getElementById("filter");
  filter.addEventListener("input", () => {
    const words = filter.value.toLowerCase().split(/\s+/), items = all("[data-find]");
    for (const item of items) {
      const text = item.dataset.find.toLowerCase();
      item.hidden = !words.every((word) => text.includes(word));
    }
    document.getElementById("no-match").hidden = !filter.value || items.some((item) => !item.hidden);
  });

  const root = document.documentElement;
  root.dataset.theme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  document.getElementById("theme").addEventListener("click", () => {
    root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark";
  });

  return { loaded };
})();
