// The metric's curves, and the landmarks and labels before and after.

// An empty chart with a scale of round values from about `low` to `high`. Its x runs from 0 to 1.
function chart(width, height, low, high) {
  const span = high - low || Math.abs(high) || 1;
  const decade = 10 ** Math.floor(Math.log10(span / 4));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= span / 4);
  const first = Math.floor(low / step);
  const last = Math.max(Math.ceil(high / step), first + 1);
  const [left, right, top, bottom] = [54, width - 4, 8, height - 20];
  const x = (share) => (left + share * (right - left)).toFixed(1);
  const y = (value) => (bottom - ((value / step - first) / (last - first)) * (bottom - top)).toFixed(1);
  const node = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img" });
  for (let tick = 0; tick <= Math.min(last - first, 10); ++tick) {
    const value = (first + tick) * step;
    const label = digits(value, 6).length > 7 ? value.toExponential(2) : digits(value, 6);
    node.append(
      svg("line", { class: "rule", x1: left, x2: right, y1: y(value), y2: y(value) }),
      svg("text", { x: left - 6, y: y(value), dy: 4, "text-anchor": "end" }, label),
    );
  }
  const below = (share, text, anchor = "middle") =>
    node.append(svg("text", { x: x(share), y: height - 4, "text-anchor": anchor }, text));
  return { node, x, y, below };
}

function runningMean(values) {
  const totals = [0];
  for (const value of values) totals.push(totals.at(-1) + value);
  return values.map((_, at) => {
    const reach = Math.min(Math.floor(values.length / 40), at);
    const end = Math.min(at + reach + 1, values.length);
    return (totals[end] - totals[at - reach]) / (end - at + reach);
  });
}

function levelChart(level, number) {
  const values = known(level.metric);
  const time = level.seconds === null ? "" : `, ${duration(level.seconds)}`;
  const caption = html("figcaption", {}, `Level ${number}: ${level.metric.length} iterations${time}`);
  if (values.length === 0) return html("figure", {}, caption);
  const { node, x, y, below } = chart(260, 140, least(values), most(values));
  const stride = Math.ceil(values.length / 1000);
  for (const [kind, curve] of [["values", values], ["mean", runningMean(values)]]) {
    const shown = curve.length === 1 ? [curve[0], curve[0]] : curve.filter((_, at) => at % stride === 0);
    const points = shown.map((value, at) => `${x(at / (shown.length - 1))},${y(value)}`).join(" ");
    node.append(svg("polyline", { class: kind, points }));
  }
  below(0, "0", "start");
  below(1, String(level.metric.length), "end");
  const stoppedEarly = level.stop && !level.stop.startsWith("Maximum number of iterations");
  return html("figure", {}, caption, node, stoppedEarly ? html("p", { class: "note" }, level.stop) : "");
}

function showMetric() {
  const { stages } = figures.run;
  byId("metric").hidden = stages.every((stage) => stage.levels.length === 0);
  stages.forEach((stage, number) => {
    const parts = [stage.transform, stage.metrics.join(" + "), stage.parameters?.split("/").at(-1)].filter(Boolean);
    byId("metric").append(
      html("h3", {}, `Stage ${number}`, html("span", {}, parts.map((part) => ` · ${part}`))),
      html("div", { class: "levels" }, stage.levels.map(levelChart)),
    );
  });
}

function median(values) {
  const sorted = [...values].sort((a, b) => a - b);
  return (sorted[(values.length - 1) >> 1] + sorted[values.length >> 1]) / 2;
}

const known = (values) => values.filter((value) => value !== null);

// `sign` is 1 where more is worse, and -1 where less is.
function showChanges(section, { mean, percentile95, each }, names, { item, heading, format, sign, top }) {
  const [mostDrawn, mostListed] = [100, 2000];
  const row = (at) => [String(names[at]), format(each.before[at]), format(each.after[at])];
  const listOf = (places) => table([item, "Before", "After"], places.map(row));
  section.hidden = false;
  if (names.length < 4 && !percentile95) return section.append(listOf([...names.keys()]));
  // What cannot be measured afterwards is the worst.
  const badness = (at) => (each.after[at] === null ? Number.MAX_VALUE : sign * each.after[at]);
  const order = names.map((_, at) => at).sort((a, b) => badness(b) - badness(a));
  const drawn = order.slice(0, mostDrawn);
  const { node, x, y, below } = chart(800, 200, 0, top ?? most([0, ...each.before, ...each.after]));
  drawn.forEach((at, place) => {
    const [before, after, share] = [each.before[at], each.after[at], (place + 0.5) / drawn.length];
    const cx = x(share);
    const kind = before !== null && sign * (after - before) > 0 ? "after lost" : "after";
    const dot = (name, value, r) => (value === null ? [] : svg("circle", { class: name, cx, cy: y(value), r }));
    node.append(
      svg("g", {},
        svg("title", {}, `${item} ${names[at]}: ${format(before)} → ${format(after)}`),
        svg("line", { class: "link", x1: cx, x2: cx, y1: y(before ?? after), y2: y(after ?? before) }),
        dot("before", before, 3),
        dot(kind, after, 3.5)),
    );
    if (place % Math.ceil(drawn.length / 36) === 0) below(share, String(names[at]));
  });
  const part = (count) => (count < names.length ? `the worst ${count} of ${names.length}` : `all ${names.length}`);
  const caption = `${item}s, ${part(mostDrawn)}, the worst first. Grey is before, blue after, and red after if that is worse.`;
  const both = (measure) => {
    const [before, after] = [each.before, each.after].map(known).map((values) => (values.length ? measure(values) : null));
    return { before, after };
  };
  const summary = [["Mean", mean], ["Median", both(median)], ["95th percentile", percentile95], ["Worst", both(sign > 0 ? most : least)]]
    .filter(([, change]) => change)
    .map(([name, { before, after }]) => [name, format(before), format(after)]);
  const listed = order.slice(0, mostListed).sort((a, b) => a - b);
  section.append(
    html("div", { class: "split" },
      table([heading, "Before", "After"], summary),
      html("figure", {}, node, html("figcaption", {}, caption))),
    html("details", {}, html("summary", {}, `List ${part(mostListed)}`), listOf(listed)),
  );
}

showMetric();
if (figures.landmarkError) {
  const numbers = figures.landmarkError.each.after.map((_, at) => at + 1);
  showChanges(byId("landmarks"), figures.landmarkError, numbers, { item: "Landmark", heading: unit, format: digits, sign: 1 });
}
if (figures.dice) {
  showChanges(byId("dice"), figures.dice, figures.dice.labels, { item: "Label", heading: "", format: decimals, sign: -1, top: 1 });
}
if (hasDistances) {
  for (const [id, distances] of [["surface", figures.meanSurfaceDistance], ["hausdorff", figures.hausdorff95]])
    showChanges(byId(id), distances, distances.labels, { item: "Label", heading: unit, format: digits, sign: 1 });
}
