// The title, the verdict, the headline figures and the facts of the run.

function showTitle() {
  // Images from memory have no file.
  const [fixed, moving] = [figures.files.fixed ?? "the fixed image", figures.files.moving ?? "The moving image"]
    .map((path) => path.split("/").filter(Boolean));
  // With as many folders as tell the two apart.
  let parts = 1;
  while (parts < Math.min(fixed.length, moving.length) && fixed.at(-parts) === moving.at(-parts)) ++parts;
  const name = (path) => path.slice(figures.files.fixed === figures.files.moving ? -1 : -parts).join("/");
  if (view.isGroupwise) byId("title").append(name(moving), html("span", {}, ", its frames registered to each other"));
  else byId("title").append(name(moving), html("span", {}, " registered to "), name(fixed));
  document.title = `${figures.verdict}: ${byId("title").textContent}`;
}

function showVerdict() {
  const headline = {
    ok: "No problem found",
    folded: "The transform folds",
    worse: "The result is worse than the start",
    unmatched: "The images do not correspond",
    diverged: "The registration diverged",
  }[figures.verdict];
  const reassurance =
    "The transform does not fold, and nothing shows that it diverged or left the images unmatched. " +
    "That does not prove it right: check the pictures.";
  const { findings } = figures;
  byId("verdict").className = figures.verdict;
  byId("verdict").append(
    html("h2", {}, headline),
    findings.length > 1 ? list(findings) : html("p", {}, findings[0] ?? reassurance),
  );
}

function showTiles() {
  const tile = (name, hint, ...value) =>
    byId("tiles").append(html("div", { class: "tile", title: hint }, html("p", {}, name), html("p", {}, value)));
  const change = (name, hint, { before, after }, format) =>
    tile(name, hint, html("span", {}, `${format(before)} → `), html("strong", {}, format(after)));
  const { landmarkError, dice, meanSurfaceDistance, hausdorff95, jacobian, overlap } = figures;
  if (landmarkError) change(`Landmark error, ${unit}`, "The mean, before and after", landmarkError.mean, digits);
  const hint = "The mean over the labels, before and after";
  if (dice) change("Dice", hint, dice.mean, decimals);
  if (hasDistances) {
    change(`Surface distance, ${unit}`, hint, meanSurfaceDistance.mean, digits);
    change(`95% Hausdorff, ${unit}`, hint, hausdorff95.mean, digits);
    byId("tiles").append(html("hr"));
  }
  change("Mutual information", "Normalised: 1 for unrelated images, 2 for equal ones", figures.mutualInformation, decimals);
  change("Correlation", "Of the grey values where the images overlap", figures.correlation, decimals);
  change("Overlap", "The share of the fixed image that the moving image covers", overlap, percent);
  const range = [...new Set([jacobian.min, jacobian.max].map((value) => decimals(value, 2)))].join(" to ");
  tile("Jacobian", "The least and the greatest determinant", html("strong", {}, range));
  tile("Folded", "The share of voxels whose determinant is 0 or less", html("strong", {}, percent(jacobian.foldedShare)));
}

function showRun() {
  const { files, run } = figures;
  const image = (path, { size, spacing }) => [
    path ?? "From memory",
    html("p", { class: "note" }, `${size.join(" × ")} voxels, spacing ${spacing.map((step) => digits(step, 4)).join(" × ")}`),
  ];
  const stages = run.stages.map((stage, number) => {
    const times = stage.levels.map((level) => level.seconds);
    const isTimed = times.length > 0 && !times.includes(null);
    return [`Stage ${number}`, isTimed && duration(sum(times)) + (stage.device ? ` on ${stage.device}` : "")];
  });
  const facts = [
    ["Program", run.program],
    ["Started", view.started],
    ["Device", run.device],
    ["Total time", run.seconds !== null && (run.seconds > 0 ? duration(run.seconds) : "under 0.1 s")],
    ...stages,
    ["Fixed image", image(files.fixed, view.fixed)],
    ["Moving image", image(files.moving, view.moving)],
    ["Transform", files.transform],
    ["Fixed mask", files.fixedMask],
    ["Fixed landmarks", files.fixedLandmarks],
    ["Moving landmarks", files.movingLandmarks],
    ["Fixed labels", files.fixedLabels],
    ["Moving labels", files.movingLabels],
  ].filter(([, value]) => value);
  byId("run").append(html("dl", {}, facts.map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)])));
  byId("warnings").hidden = figures.warnings.length === 0;
  byId("warnings").append(list(figures.warnings));
}

showTitle();
showVerdict();
showTiles();
showRun();
