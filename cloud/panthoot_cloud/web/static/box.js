// Dragging a box around a missed animal, on an empty file's picture.

const SCALE = 2;
const LEAST_SIDE = 0.01;
const picture = new Image();
let corner = null;

function draw(box) {
  const canvas = document.getElementById("frame");
  if (!canvas || !picture.naturalWidth) return;
  const [width, height] = [SCALE * picture.naturalWidth, SCALE * picture.naturalHeight];
  const pen = Object.assign(canvas, { width, height }).getContext("2d");
  Object.assign(canvas.style, { cursor: "crosshair", touchAction: "none", maxHeight: "none" });
  pen.drawImage(picture, 0, 0, width, height);
  Object.assign(pen, { strokeStyle: "#ffd21f", lineWidth: 2 * SCALE });
  if (box) pen.strokeRect(box[0] * width, box[1] * height, box[2] * width, box[3] * height);
  document.querySelector("#missed [name=cells]").value = JSON.stringify(box ? { box } : {});
}

function pointOf({ target, offsetX, offsetY }) {
  return [offsetX / target.clientWidth, offsetY / target.clientHeight].map((part) => Math.min(1, Math.max(0, part)));
}

function load() {
  const address = document.getElementById("frame")?.dataset.picture;
  if (address) picture.src = address;
}

document.addEventListener("pointerdown", (event) => {
  if (event.target.id !== "frame") return;
  event.target.setPointerCapture(event.pointerId);
  corner = pointOf(event);
  draw(null);
});

document.addEventListener("pointermove", (event) => {
  if (!corner) return;
  const point = pointOf(event);
  const sides = point.map((part, axis) => Math.abs(part - corner[axis]));
  draw(Math.min(...sides) < LEAST_SIDE ? null : [...point.map((part, axis) => Math.min(part, corner[axis])), ...sides]);
});

document.addEventListener("pointerup", () => (corner = null));
picture.onload = () => draw(null);
new MutationObserver(load).observe(document.body, { childList: true }); // each change replaces the page's content
load();
