// The motion of a series, frame by frame.

const curveColours = ["#1f66b3", "#e07b00", "#1b7340", "#8e44ad", "#b3261e", "#5d6978"];

function motionChart(title, columns, factor = 1) {
  const { verdict } = figures.motion;
  const curves = columns.map((name) => figures.motion[name].map((value) => (value === null ? null : factor * value)));
  const values = known(curves.flat());
  const { node, x, y, below } = chart(800, 150, least(values), most(values));
  const at = (frame) => x(frame / (verdict.length - 1));
  verdict.forEach((word, frame) => {
    if (word === "ok") return;
    node.append(svg("line", { class: "flag", x1: at(frame), x2: at(frame), y1: 8, y2: 130 },
      svg("title", {}, `Frame ${frame}: ${word}`)));
  });
  curves.forEach((curve, number) => {
    const points = curve.flatMap((value, frame) => (value === null ? [] : `${at(frame)},${y(value)}`)).join(" ");
    node.append(svg("polyline", { points, fill: "none", stroke: curveColours[number], "stroke-width": 1.4 }));
  });
  const last = verdict.length - 1;
  const step = [1, 2, 5].flatMap((own) => [1, 10, 100, 1e3, 1e4, 1e5].map((decade) => own * decade))
    .sort((a, b) => a - b).find((own) => last / own <= 12);
  for (let frame = 0; frame <= last; frame += step) below(frame / last, String(frame), frame === last ? "end" : "middle");
  const legend = columns.map((name, number) => html("span", { style: `color: ${curveColours[number]}` }, ` ━ ${name}`));
  return html("figure", {}, html("h3", {}, title, columns.length > 1 ? legend : ""), node);
}

function showMotion() {
  const { verdict, file, score, framewise_displacement: steps } = figures.motion;
  const titled = (start) => Object.keys(figures.motion).filter((name) => name.startsWith(start));
  const charts = [
    [`Translation, ${unit}`, titled("trans_")],
    ["Rotation, degrees", titled("rot_"), 180 / Math.PI],
    ["Scale", titled("scale_")],
    ["Shear", titled("shear_")],
    [`Framewise displacement, ${unit}`, ["framewise_displacement"]],
    ["Score", ["score"]],
  ];
  const flagged = [...verdict.keys()].filter((frame) => verdict[frame] !== "ok");
  const row = (frame) => [file ? `${frame}: ${file[frame]}` : String(frame), verdict[frame], decimals(score[frame])];
  const moves = known(steps);
  byId("motion").hidden = false;
  byId("motion").append(
    html("p", { class: "note" }, `${verdict.length} frames. The framewise displacement is ${digits(sum(moves) / moves.length)} ${unit} `,
      `on average, and at most ${digits(most(moves))}.`, flagged.length ? " Red lines mark the frames that are not ok." : ""),
    ...charts.filter(([, columns]) => columns.length > 0).map((own) => motionChart(...own)),
    flagged.length ? table(["Frame", "Verdict", "Score"], flagged.map(row)) : "",
  );
}

if (figures.motion) showMotion();
