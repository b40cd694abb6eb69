// Numbered boxes on a picture, and a card for each face or person.

import { about, element } from "./panel.js";

const REASONS = {
  too_small: "It is too small.",
  outside_frame: "It is partly outside the picture.",
  not_upright: "It is not upright.",
  turned_away: "It is turned away.",
  unclear: "It is hidden, blurred or seen from behind, or it is no face.",
};
const MOST_BARS = 8;
const CROP = { pixels: 168, span: 1.3 }; // the span is in face heights
const percent = (share) => `${Math.round(100 * share)}%`;

function coloured(part, label) {
  const { colour, ink } = about.classes.find(({ name }) => name === label) ?? about.unreadable;
  part.style.setProperty("--colour", colour);
  part.style.setProperty("--ink", ink);
  return part;
}

// In the model's order, so that a camera's bars keep their places.
function bars(shares) {
  const ranked = about.classes.toSorted((one, other) => shares[other.name] - shares[one.name]).slice(0, MOST_BARS);
  const rows = about.classes.filter((each) => ranked.includes(each)).flatMap(({ name }) => {
    const bar = coloured(element("i"), name);
    bar.style.width = percent(shares[name]);
    return [element("span", {}, name), bar, element("b", {}, percent(shares[name]))];
  });
  return element("div", { className: "bars" }, ...rows);
}

export function card(number, label, picture, shares, note) {
  const heading = element("h4", {}, element("span", { className: "number" }, number), label ?? "cannot be read");
  const body = shares ? [bars(shares), ...(note ? [element("p", { className: "note" }, note)] : [])] : [element("p", {}, note)];
  return coloured(element("article", { className: "card" }, heading, picture, ...body), label);
}

function crop(source, scale, [x, y, width, height]) {
  const canvas = element("canvas", { width: CROP.pixels, height: CROP.pixels });
  const side = CROP.span * Math.max(width, height) * scale;
  const [left, top] = [x + width / 2, y + height / 2].map((middle) => middle * scale - side / 2);
  canvas.getContext("2d").drawImage(source, left, top, side, side, 0, 0, CROP.pixels, CROP.pixels);
  return canvas;
}

function box(face, number, [fullWidth, fullHeight]) {
  const [x, y, width, height] = face.box;
  const made = coloured(element("div", { className: "box" }, element("span", { className: "number" }, number)), face.label);
  made.classList.toggle("unreadable", !face.label);
  made.classList.toggle("at-top", y < 0.05 * fullHeight);
  const shares = { left: x / fullWidth, top: y / fullHeight, width: width / fullWidth, height: height / fullHeight };
  for (const [side, share] of Object.entries(shares)) made.style[side] = `${100 * share}%`;
  return made;
}

// Lays out `shown`, an image or a video, and returns a function that marks faces on it, with crops from `source`.
export function stage(into, shown, size) {
  const frame = element("div", { className: "stage" }, shown);
  const cards = element("div", { className: "cards" });
  frame.style.setProperty("--shape", size[0] / size[1]);
  into.append(element("div", { className: "beside" }, frame, cards));
  return (faces, source) => {
    const numbered = faces.map((face, index) => [face, face.track ?? index + 1]).sort((one, other) => one[1] - other[1]);
    const scale = (source.naturalWidth ?? source.width) / size[0];
    frame.querySelectorAll(".box").forEach((old) => old.remove());
    frame.append(...numbered.map(([face, number]) => box(face, number, size)));
    cards.replaceChildren(
      ...numbered.map(([face, number]) =>
        card(number, face.label, crop(source, scale, face.box), face.scores, REASONS[face.unreadable]),
      ),
    );
  };
}

export function counted(faces) {
  const unread = faces.filter((face) => !face.label).length;
  if (!faces.length) return "No face was found.";
  return `${faces.length} ${faces.length === 1 ? "face" : "faces"}${unread ? `, ${unread} of which cannot be read` : ""}.`;
}
