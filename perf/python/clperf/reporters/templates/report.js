// The page's behaviour: theme, filter, and charts that are drawn when they come into view.
"use strict";

const clperf = (() => {
  const data = JSON.parse(document.getElementById("data").textContent);
  const all = (selector) => [...document.querySelectorAll(selector)];
  const short = (value) => String(+value.toPrecision(4));
  const day = (seconds) => new Date(1000 * seconds).toISOString().slice(0, 10);

  const unitOf = (ns) => [["s", 1e9], ["ms", 1e6], ["µs", 1e3]].find((each) => ns >= each[1]) || ["ns", 1];

  function duration(ns) {
    const [unit, size] = unitOf(ns);
    return `${short(ns / size)} ${unit}`;
  }

  // Ticks that are close together share a unit and their decimals, so that they read as a scale.
  function numbers(ticks) {
    if (ticks.at(-1) / ticks[0] > 8) return ticks.map(short);
    const decimals = [0, 1, 2, 3, 4, 5, 6].find((n) => ticks.every((t) => Math.abs(t.toFixed(n) / t - 1) < 1e-9));
    return ticks.map((tick) => (decimals === undefined ? short(tick) : tick.toFixed(decimals)));
  }

  function durations(ticks) {
    if (ticks.at(-1) / ticks[0] > 8) return ticks.map(duration);
    const [unit, size] = unitOf(ticks[0]);
    return numbers(ticks.map((tick) => tick / size)).map((text) => `${text} ${unit}`);
  }

  function spaced(count, most) {
    const shown = Math.min(count, most);
    return Array.from({ length: shown }, (_, i) => Math.round((i * (count - 1)) / Math.max(shown - 1, 1)));
  }

  function dateTicks(indices, runs) {
    const when = (index) => runs[index][0], chosen = spaced(indices.length, 4).map((i) => indices[i]);
    const apart = new Set(chosen.map((index) => day(when(index)))).size === chosen.length;
    const hour = (seconds) => new Date(1000 * seconds).toISOString().slice(5, 16).replace("T", " ");
    return chosen.map((index) => [index, (apart ? day : hour)(when(index))]);
  }

  function historyChart(series, values, title, label, yLabels, level) {
    const runs = series.runs.map((id) => data.runs[id]);
    const points = values.map((value, index) => [index, value]).filter(([, value]) => value);
    if (!points.length) return "";
    const place = (time) => runs.findIndex(([when]) => when >= time);
    const shown = series.changes.filter((change) => values === series.times || change[3] === "ratio");
    const marks = shown.map(([first, last, ratio]) => ({
      from: place(first) - 0.5,
      to: place(last) - 0.5,
      label: `${ratio > 1 ? "+" : ""}${(100 * (ratio - 1)).toFixed(1)}%`,
      size: Math.abs(Math.log(ratio)),
      style: ratio > 1 ? "worse" : "better",
    }));
    const flagged = points.filter(([index]) => series.flagged.has(index));
    return charts.draw({
      title, marks, yLabels, level,
      lines: [{ points, colour: "var(--c0)" }, { points: flagged, colour: "var(--bad)", dots: true }],
      xTicks: dateTicks(points.map(([index]) => index), runs),
      describe: (index, value) => {
        const [time, commit, driver] = runs[index], run = series.runs[index];
        const verdict = series.flagged.get(index) || "";
        return `${day(time)}, run ${run}: ${label(value)} ${verdict}, commit ${commit || "unknown"}, driver ${driver}`;
      },
    });
  }

  function unpacked(parts) {
    const read = (text, Kind) => [...new Kind(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer)];
    const series = { runs: [], times: [], ratios: [], flagged: new Map() };
    for (const part of parts) {
      for (const [verdict, indices] of Object.entries(part.flagged)) {
        for (const index of indices) series.flagged.set(series.runs.length + index, verdict);
      }
      series.runs = series.runs.concat(read(part.runs, Uint32Array));
      for (const name of ["times", "ratios"]) series[name] = series[name].concat(read(part[name], Float32Array));
    }
    return series;
  }

  function loaded(id, earlier) {
    const series = { ...unpacked([earlier, latest[id]]), changes: latest[id].changes };
    for (const place of all(`.history[data-series="${id}"]:empty`)) {
      place.append(
        historyChart(series, series.times, "Time", duration, durations),
        historyChart(series, series.ratios, "Ratio to the baseline", short, numbers, { y: 1, label: "" }),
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
    const size = (x) => (Number.isInteger(x) && x >= 10 ? `2^${x}` : Math.round(2 ** x).toLocaleString("en"));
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
      xTicks: sizes.map((x) => [x, size(x)]),
      yLabels: numbers,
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
