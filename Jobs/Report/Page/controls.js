// The window and level of the slices, and the choice of outlines.

const css = (colour) => `rgb(${colour.map(Math.round).join(" ")})`;
const swatch = (colour) => html("span", { class: "swatch", style: `background: ${css(colour)}` });

// How an image's codes become brightness. The window and the level are in the image's own values.
class Greys {
  constructor({ low, high, zero, step }) {
    Object.assign(this, { zero, step, start: { window: high - low, level: (low + high) / 2 } });
    Object.assign(this, this.start);
  }

  brightness(code) {
    if (code === 0) return 0;
    const share = 0.5 + (this.zero + this.step * code - this.level) / Math.max(this.window, this.step / 2);
    return 255 * Math.min(Math.max(share, 0), 1);
  }
}

const movingGreys = new Greys(view.greys[1]);
const referenceGreys = new Greys(view.greys[0]);

// A slider and a box for each number. The box also takes values beyond the slider's ends.
function windowRow(name, images, onChange) {
  const { start } = images[0];
  const places = Math.max(0, 2 - Math.floor(Math.log10(start.window)));
  const number = (key, title, min, max) => {
    const common = { step: "any", autocomplete: "off", "aria-label": `${title}, ${name.toLowerCase()}` };
    const slider = html("input", { type: "range", min, max, ...common });
    const box = html("input", { type: "number", ...common });
    const set = (value, source) => {
      for (const greys of images) greys[key] = value;
      if (source !== slider) slider.value = value;
      if (source !== box) box.value = Number(value.toFixed(Math.min(places, 100)));
    };
    for (const input of [slider, box]) {
      input.addEventListener("input", () => {
        if (!Number.isFinite(input.valueAsNumber)) return;
        set(input.valueAsNumber, input);
        onChange();
      });
    }
    set(start[key]);
    return { node: html("label", {}, title, slider, box), reset: () => set(start[key]) };
  };
  const numbers = [
    number("window", "Window", 0, 2 * start.window),
    number("level", "Level", start.level - start.window, start.level + start.window),
  ];
  const reset = html("button", { type: "button" }, "Reset");
  reset.addEventListener("click", () => {
    for (const own of numbers) own.reset();
    onChange();
  });
  return html("div", { class: "controls" }, html("b", {}, name), numbers.map((own) => own.node), reset);
}

// Images of one kind start with the same window, and keep it together.
function windowControls(onChange) {
  const isShared = ["window", "level"].every((key) => referenceGreys[key] === movingGreys[key]);
  const rows = isShared
    ? [["Both images", [referenceGreys, movingGreys]]]
    : [["Fixed image", [referenceGreys]], ["Moving image", [movingGreys]]];
  return html("div", { id: "windows" }, rows.map(([name, images]) => windowRow(name, images, onChange)));
}

const outlines = [
  { name: "Fixed labels", colour: [255, 140, 0], isShown: false },
  { name: "Moving labels", colour: [0, 170, 255], isShown: false },
];
let chosenLabel = 0; // its code, or 0 for all

function outlineControls(onChange) {
  const mostListed = 2000;
  const boxes = outlines.map(() => html("input", { type: "checkbox", autocomplete: "off" }));
  const update = () => {
    outlines.forEach((outline, side) => (outline.isShown = boxes[side].checked));
    onChange();
  };
  for (const box of boxes) box.addEventListener("change", update);
  const names = ["All labels", ...figures.dice.labels.slice(0, mostListed).map((label) => `Label ${label}`)];
  const choice = html("select", { autocomplete: "off", "aria-label": "Label to outline" }, names.map((name) => html("option", {}, name)));
  choice.addEventListener("change", () => {
    chosenLabel = choice.selectedIndex;
    if (!boxes.some((box) => box.checked)) for (const box of boxes) box.checked = true;
    update();
  });
  return html("div", { class: "controls", id: "outlines" },
    html("b", {}, "Outlines"),
    outlines.map(({ name, colour }, side) => html("label", {}, boxes[side], swatch(colour), name)),
    html("label", {}, swatch([255, 255, 255]), "Both"),
    choice);
}
