// The clip or burst of a visit: playing, stepping, boxes, brightness and speed.

const LEVELS = { brightness: [1, 1.5, 2.5, 4, 0.6], speed: [1, 2, 4, 0.25, 0.5] };
const PHOTO_PAUSE = 700; // milliseconds, at normal speed
const NEAR_SECONDS = 0.5; // a box is shown this far beyond the ends of its track

// These outlast the visit, since a survey's files are alike.
const chosen = { brightness: 1, speed: 1, boxes: true, ...JSON.parse(sessionStorage.getItem("viewer")) };
let viewer = null;
let place = 0;
let timer = null;

const figures = () => [...viewer.querySelectorAll("figure")];
const clip = () => figures()[place].querySelector("video");

function show(number) {
  clip()?.pause();
  place = (number + figures().length) % figures().length;
  figures().forEach((figure, each) => (figure.hidden = each !== place));
  for (const button of viewer.querySelectorAll("[data-frame]")) {
    button.ariaCurrent = String(Number(button.dataset.frame) === place);
  }
  for (const field of document.querySelectorAll("[data-shown-file]")) field.value = figures()[place].dataset.file;
  apply();
}

function apply() {
  sessionStorage.setItem("viewer", JSON.stringify(chosen));
  viewer.style.setProperty("--brightness", chosen.brightness);
  viewer.querySelector("[data-do=boxes]").ariaPressed = String(chosen.boxes);
  const play = viewer.querySelector("[data-do=play] span");
  play.textContent = chosen.playing ? play.dataset.pause : play.dataset.play;
  for (const name in LEVELS) {
    viewer.querySelector(`[data-do=${name}] span`).textContent = `×${
      chosen[name].toLocaleString(document.documentElement.lang)
    }`;
  }
  clearTimeout(timer);
  const video = clip();
  if (video) {
    video.defaultPlaybackRate = video.playbackRate = chosen.speed;
    video.onended = () => chosen.playing && show(place + 1);
    video.preload = "auto";
    chosen.playing ? video.play().catch(() => {}) : video.pause();
  } else if (chosen.playing && figures().length > 1) {
    timer = setTimeout(() => viewer.isConnected && show(place + 1), PHOTO_PAUSE / chosen.speed);
  }
  drawBoxes();
}

function boxAt(boxes, t) {
  if (t < boxes[0][0] - NEAR_SECONDS || t > boxes.at(-1)[0] + NEAR_SECONDS) return null;
  const [before, after] = [
    boxes.findLast(([at]) => at <= t) ?? boxes[0],
    boxes.find(([at]) => at >= t) ?? boxes.at(-1),
  ];
  const share = after[0] > before[0] ? (t - before[0]) / (after[0] - before[0]) : 0;
  return before.map((value, side) => value + share * (after[side] - value)).slice(1);
}

function drawBoxes() {
  const figure = figures()[place];
  const drawn = (chosen.boxes ? JSON.parse(figure.dataset.tracks) : []).flatMap(({ label, boxes }) => {
    const box = boxAt(boxes, clip()?.currentTime ?? 0);
    if (!box) return [];
    const mark = Object.assign(document.createElement("span"), { textContent: label });
    ["left", "top", "width", "height"].forEach((side, each) => (mark.style[side] = `${100 * box[each]}%`));
    return [mark];
  });
  figure.querySelector(".boxes").replaceChildren(...drawn);
}

function step(by) {
  chosen.playing = false;
  const video = clip();
  const to = video ? video.currentTime + by * Number(figures()[place].dataset.step) : NaN;
  if (!(to >= 0 && to <= video?.duration)) return show(place + by);
  video.currentTime = to;
}

function goTo(number) {
  chosen.playing = false;
  show(number);
}

const cycle = (name) => (chosen[name] = LEVELS[name][(LEVELS[name].indexOf(chosen[name]) + 1) % LEVELS[name].length]);

const ACTIONS = {
  back: () => step(-1),
  forward: () => step(1),
  play: () => (chosen.playing = !chosen.playing),
  boxes: () => (chosen.boxes = !chosen.boxes),
  brightness: () => cycle("brightness"),
  speed: () => cycle("speed"),
};

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-viewer] button");
  if (!button) return;
  button.dataset.do ? ACTIONS[button.dataset.do]() : goTo(Number(button.dataset.frame));
  apply();
});

document.addEventListener("keydown", (event) => {
  const by = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!by || !viewer?.isConnected || event.target.closest("input, select, .cards")) return;
  event.preventDefault();
  goTo(place + by);
});

for (const name of ["timeupdate", "seeked"]) {
  document.addEventListener(name, () => viewer?.isConnected && drawBoxes(), true);
}

// A new visit plays by itself, unless its user prefers stillness. The same one, drawn again, stays where it was.
function open() {
  const fresh = document.querySelector("[data-viewer]");
  if (!fresh || fresh === viewer) return;
  const isSame = fresh.dataset.viewer === viewer?.dataset.viewer;
  viewer = fresh;
  place = isSame ? Math.min(place, figures().length - 1) : 0;
  if (!isSame) chosen.playing = !matchMedia("(prefers-reduced-motion)").matches;
  show(place);
}

new MutationObserver(open).observe(document.body, { childList: true });
open();
