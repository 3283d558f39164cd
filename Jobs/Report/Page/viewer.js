// The slices. Pictures.h describes their layers.

const [REFERENCE_BEFORE, MOVING_BEFORE, REFERENCE_AFTER, MOVING_AFTER, JACOBIAN, LATTICE] = [0, 1, 2, 3, 4, 5];
const [FIXED_LABELS, LABELS_BEFORE, LABELS_AFTER] = [6, 7, 8];
const [OUTSIDE, FOLD, MASKED] = [0, 0, 1];
const UNMATCHED_COLOUR = [8, 20, 52];
const FOLD_COLOUR = [255, 230, 0];
const MASKED_COLOUR = [16, 20, 26];

const reference = view.isGroupwise ? "the mean of the frames" : "the fixed image";
const moving = view.isGroupwise ? "the chosen frame" : "the moving image";
const modes = {
  "Colour overlay": {
    note: `Magenta is ${reference} and green is ${moving}. Where both are equally bright they add up to grey.`,
    compares: true,
    colour: (own, other) => [own, other, own],
  },
  Checkerboard: {
    note: `Squares of ${reference} alternate with squares of ${moving}. Edges should run on across their borders.`,
    compares: true,
    colour: (own, other, isOdd) => grey(isOdd ? other : own),
  },
  Difference: {
    note: `Grey is where the two are equally bright, white where ${reference} is brighter, and black where ${moving} is.`,
    compares: true,
    colour: (own, other) => grey(128 + own - other),
  },
  [view.isGroupwise ? "Mean" : "Fixed"]: { note: `Only ${reference}.`, colour: (own) => grey(own) },
  [view.isGroupwise ? "Frame" : "Moving"]: { note: `Only ${moving}.`, colour: (_, other) => grey(other) },
};

let mode = modes["Colour overlay"];

const inflatedLayers = new Map();

async function inflate(text) {
  const packed = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Response(packed).body.pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const codes = new Uint16Array(bytes.length / 2);
  for (let at = 0, last = 0; at < codes.length; last = codes[at++]) {
    const step = bytes[at] + 256 * bytes[at + codes.length];
    codes[at] = last + ((step >> 1) ^ -(step & 1));
  }
  return codes;
}

function layer(number) {
  if (!inflatedLayers.has(number)) inflatedLayers.set(number, inflate(view.layers[number]));
  return inflatedLayers.get(number);
}

const grey = (value) => [value, value, value];
const screenPixelOf = (canvas) => canvas.width / (canvas.clientWidth || canvas.width);

// From blue at -1 through white to red at 1.
function ratioColour(place) {
  const end = place < 0 ? [24, 88, 170] : [180, 24, 40];
  return end.map((value) => 247 + Math.abs(place) * (value - 247));
}

// Stretches the pixels over the canvas, which has the slice's true proportions.
function paint(canvas, plane, colourAt) {
  const [width, height] = plane.pixels;
  const image = new ImageData(width, height);
  for (let at = 0; at < width * height; ++at) {
    image.data.set(colourAt(at), 4 * at);
    image.data[4 * at + 3] = 255;
  }
  const source = html("canvas", { width, height });
  source.getContext("2d").putImageData(image, 0, 0);
  const context = canvas.getContext("2d");
  context.imageSmoothingQuality = "high";
  context.drawImage(source, 0, 0, canvas.width, canvas.height);
  return context;
}

// Along the edges of the pixels. Where the two maps' lines meet, their colours add up to white.
function drawOutlines(canvas, plane, maps) {
  const [width, height] = plane.pixels;
  const sheet = html("canvas", { width: canvas.width, height: canvas.height });
  const context = sheet.getContext("2d");
  const [across, down] = [canvas.width / width, canvas.height / height];
  context.globalCompositeOperation = "lighter";
  context.lineCap = "square";
  context.lineWidth = screenPixelOf(canvas);
  outlines.forEach(({ colour, isShown }, side) => {
    if (!isShown) return;
    const shown = (at) => (chosenLabel === 0 || maps[side][at] === chosenLabel ? maps[side][at] : 0);
    const line = (x, y, toX, toY) => {
      context.moveTo(x * across, y * down);
      context.lineTo(toX * across, toY * down);
    };
    context.beginPath();
    for (let y = 0, at = 0; y < height; ++y) {
      for (let x = 0; x < width; ++x, ++at) {
        if (x > 0 && shown(at) !== shown(at - 1)) line(x, y, x, y + 1);
        if (y > 0 && shown(at) !== shown(at - width)) line(x, y, x + 1, y);
      }
    }
    context.strokeStyle = css(colour);
    context.stroke();
  });
  canvas.getContext("2d").drawImage(sheet, 0, 0);
}

const comparison = (referenceLayer, movingLayer, labelLayer) => (canvas, plane, layers) => {
  const [width, height] = plane.pixels;
  const side = most(plane.extent) / 8;
  const [across, down] = [plane.extent[0] / width / side, plane.extent[1] / height / side];
  paint(canvas, plane, (at) => {
    const square = Math.floor((at % width) * across) + Math.floor(Math.floor(at / width) * down);
    const [own, other] = [layers[referenceLayer][at], layers[movingLayer][at]];
    // What has no partner is no mismatch.
    if (other === OUTSIDE && mode.compares) return UNMATCHED_COLOUR.map((value) => value + 0.35 * referenceGreys.brightness(own));
    return mode.colour(referenceGreys.brightness(own), movingGreys.brightness(other), square % 2 === 1);
  });
  if (figures.dice) drawOutlines(canvas, plane, [layers[FIXED_LABELS], layers[labelLayer]]);
};

function drawJacobian(canvas, plane, layers) {
  paint(canvas, plane, (at) => {
    const code = layers[JACOBIAN][at];
    if (code === FOLD) return FOLD_COLOUR;
    if (code === MASKED) return MASKED_COLOUR;
    // A trace of the anatomy says where one is.
    const shade = 0.8 + (0.2 * referenceGreys.brightness(layers[REFERENCE_AFTER][at])) / 255;
    return ratioColour((code - 128) / 64).map((value) => shade * value);
  });
}

// Adds the lines on which a value is whole, within a polygon of [x, y, value].
function addContours(context, corners) {
  const values = corners.map((corner) => corner[2]);
  const [first, last] = [Math.ceil(least(values)), most(values)];
  for (let level = first; level <= Math.min(last, first + 8); ++level) {
    let isDrawing = false;
    corners.forEach((from, at) => {
      const to = corners[(at + 1) % corners.length];
      if (from[2] < level === to[2] < level) return;
      const share = (level - from[2]) / (to[2] - from[2]);
      context[isDrawing ? "lineTo" : "moveTo"](from[0] + share * (to[0] - from[0]), from[1] + share * (to[1] - from[1]));
      isDrawing = !isDrawing;
    });
  }
}

function drawGrid(canvas, plane, layers) {
  const context = paint(canvas, plane, (at) => grey(0.55 * movingGreys.brightness(layers[MOVING_AFTER][at])));
  const [across, down] = plane.lattice;
  const nodes = across * down;
  const codes = layers[LATTICE];
  const place = (node, side, length) =>
    ((0.5 + (node * (plane.pixels[side] - 1)) / (plane.lattice[side] - 1)) * length) / plane.pixels[side];
  context.beginPath();
  for (const start of [0, nodes]) {
    const corner = (x, y) => {
      const at = start + y * across + x;
      return [place(x, 0, canvas.width), place(y, 1, canvas.height), codes[at] / 64];
    };
    for (let y = 1; y < down; ++y) {
      for (let x = 1; x < across; ++x)
        addContours(context, [corner(x - 1, y - 1), corner(x, y - 1), corner(x, y), corner(x - 1, y)]);
    }
  }
  context.strokeStyle = "#5fd8ff";
  context.lineWidth = 0.9 * screenPixelOf(canvas);
  context.stroke();
}

const longestSide = most(view.planes.flatMap((plane) => plane.extent));

// The body has the attribute aria-busy until the pictures are those of the sliders.
let waitingPanels = 0;

function slider(name, word, indices, start, onMove) {
  const input = html("input", { type: "range", min: 0, max: indices.length - 1, value: start, autocomplete: "off" });
  const output = html("output", {}, ` ${word} ${indices[start]}`);
  input.disabled = indices.length === 1;
  input.addEventListener("input", () => {
    output.textContent = ` ${word} ${indices[input.valueAsNumber]}`;
    onMove(input.valueAsNumber);
  });
  return html("label", { class: "slider" }, html("b", {}, name), output, input);
}

// Two kinds of picture of each plane, all at one scale.
class Board {
  // `start` picks the first place among some indices, given the one that the pictures were made to pass through.
  constructor(kinds, start) {
    this.slices = view.planes.map((plane) => start(plane.indices, plane.anchor));
    this.frame = start(view.frames, view.anchorFrame);
    this.panels = [];
    const widths = view.planes.map((plane) => Math.max(plane.extent[0], longestSide / 2));
    const tallest = most(view.planes.map((plane) => plane.extent[1]));
    const picturesOf = ([name, draw]) => widths.map((width, number) => this.addPanel(number, name, draw, width));
    const grid = (columns, width, ...cells) =>
      html("div", { class: "panels", style: `grid-template-columns: ${columns}; max-width: ${width}px` }, cells);
    const pictures = isFlat
      ? grid("1fr 1fr", (1120 * widths[0]) / tallest, kinds.map(([name]) => html("b", {}, name)), kinds.map(picturesOf))
      : grid(
          `auto ${widths.map((width) => `${(10 * width) / longestSide}fr`).join(" ")}`,
          60 + (390 * sum(widths)) / tallest,
          html("span"),
          view.planes.map((plane, number) => this.sliceSlider(plane, number)),
          kinds.map((kind) => [html("b", { class: "sideways" }, kind[0]), picturesOf(kind)]),
        );
    this.node = html("div", { class: "board" }, view.frames.length > 1 ? this.frameSlider() : "", pictures);
  }

  sliceSlider(plane, number) {
    return slider(plane.name, "slice", plane.indices, this.slices[number], (place) => {
      this.slices[number] = place;
      this.redraw(this.panels.filter((panel) => panel.number === number));
    });
  }

  frameSlider() {
    return slider("Time", "frame", view.frames, this.frame, (place) => {
      this.frame = place;
      this.redraw();
    });
  }

  addPanel(number, name, draw, columnWidth) {
    const plane = view.planes[number];
    const [width, height] = plane.extent.map((side) => Math.ceil(((isFlat ? 1100 : 780) * side) / longestSide));
    const canvas = html("canvas", { width, height, role: "img", "aria-label": `${name} ${plane.name}` });
    this.panels.push({ number, canvas, draw });
    const style = `width: ${(100 * plane.extent[0]) / columnWidth}%; aspect-ratio: ${plane.extent.join(" / ")}`;
    return html("div", { class: "panel", style }, canvas, [...plane.sides].map((letter) => html("i", {}, letter)));
  }

  redraw(panels = this.panels) {
    panels.forEach(async ({ number, canvas, draw }) => {
      const plane = view.planes[number];
      const current = () => plane.slices[this.frame * plane.indices.length + this.slices[number]];
      const slice = current();
      ++waitingPanels;
      document.body.setAttribute("aria-busy", "true");
      try {
        const layers = await Promise.all(slice.map(layer));
        if (slice === current()) draw(canvas, plane, layers);
      } finally {
        if (--waitingPanels === 0) document.body.removeAttribute("aria-busy");
      }
    });
  }
}

function legend() {
  const ramp = `background: linear-gradient(to right, ${[-1, 0, 1].map((place) => css(ratioColour(place))).join(", ")})`;
  return html("div", { class: "legend" },
    html("span", {},
      `Smaller in the moving image ×${digits(1 / view.largestRatio, 2)}`,
      html("span", { class: "ramp", style: ramp }),
      `×${view.largestRatio} larger`),
    html("span", {}, swatch(FOLD_COLOUR), `Folded: ${percent(figures.jacobian.foldedShare)}`));
}

const folds = figures.jacobian.foldedShare > 0;
const alignment = new Board(
  [
    ["Before", comparison(REFERENCE_BEFORE, MOVING_BEFORE, LABELS_BEFORE)],
    ["After", comparison(REFERENCE_AFTER, MOVING_AFTER, LABELS_AFTER)],
  ],
  (indices, anchor) => (folds ? indices.length >> 1 : anchor),
);
const deformation = new Board([["Deformed grid", drawGrid], ["Jacobian", drawJacobian]], (_, anchor) => anchor);

function chooseMode(name) {
  mode = modes[name];
  byId("mode-note").textContent = mode.note + (mode.compares ? ` Dark blue lies outside ${moving}.` : "");
  for (const button of byId("modes").children) button.setAttribute("aria-pressed", button.textContent === name);
  alignment.redraw();
}

for (const name of Object.keys(modes)) {
  const button = byId("modes").appendChild(html("button", { type: "button" }, name));
  button.addEventListener("click", () => chooseMode(name));
}
byId("alignment").appendChild(alignment.node).prepend(
  html("div", { class: "toolbar" },
    windowControls(() => [alignment, deformation].forEach((board) => board.redraw())),
    figures.dice ? outlineControls(() => alignment.redraw()) : ""),
);
byId("deformation").appendChild(deformation.node).append(legend());
byId("deformation-note").textContent = [
  `The grid has squares of ${digits(view.lineSpacing)} ${unit} on ${moving}, and is warped with it.`,
  `The Jacobian determinant is the local change of ${isFlat ? "area" : "volume"}; at 0 or less the transform folds.`,
  view.hasMask ? "It is shown and counted within the fixed mask." : "",
  view.mirrors ? "The transform mirrors the image, so the sign is reversed." : "",
  folds && !isFlat ? "These slices start at the deepest fold." : "",
].join(" ");
chooseMode("Colour overlay");
deformation.redraw();
