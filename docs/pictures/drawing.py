"""A drawn forest and its animals, so that the manual shows nobody's photos."""

from collections.abc import Sequence
from functools import cache
from random import Random

from PIL import Image, ImageDraw, ImageFilter

from panthoot_core.vision.boxes import Box
from panthoot_core.vision.pictures import Picture

FRAME = (960, 540)

HEAD = Box(0.24, 0.0, 0.52, 0.52)
"""Of a chimpanzee, in fractions of its drawing."""

_UNIT = 8
"""Pixels for each of the 100 units of a drawing's side. Scaling it down smooths the edges."""


class _Pen:
    def __init__(self) -> None:
        self.picture = Image.new("RGBA", (100 * _UNIT, 100 * _UNIT))
        self._draw = ImageDraw.Draw(self.picture)

    def oval(self, colour: str, x: float, y: float, across: float, down: float | None = None) -> None:
        down = down or across
        self._draw.ellipse([_UNIT * each for each in (x - across, y - down, x + across, y + down)], colour)

    def limb(self, colour: str, width: float, *joints: tuple[float, float]) -> None:
        self._draw.line([(_UNIT * x, _UNIT * y) for x, y in joints], colour, round(_UNIT * width))
        for joint in joints:
            self.oval(colour, *joint, width / 2)


@cache
def chimpanzee(name: str) -> Picture:
    """Each name has a face of its own."""
    random, pen = Random(name), _Pen()
    fur = random.choice(["#211d1b", "#2e2622", "#39332f"])
    skin = random.choice(["#d8b08c", "#b98d6b", "#96705a", "#7b6253"])
    muzzle, ear, apart = random.choice(["#e6c8a8", "#c9a88a", "#b3a094"]), random.uniform(5, 7), random.uniform(5, 6.5)
    pen.oval(fur, 50, 68, 23, 29)
    pen.oval("#4a413c", 50, 70, 12, 18)
    for side in (-1, 1):
        pen.limb(fur, 12, (50 + side * 19, 50), (50 + side * 34, 70), (50 + side * 33, 91))
        pen.limb(fur, 14, (50 + side * 6, 88), (50 + side * 19, 77), (50 + side * 16, 92))
        pen.oval(skin, 50 + side * 33, 96, 6, 3.5)
        pen.oval(skin, 50 + side * 16, 97, 7, 3)
        pen.oval(skin, 50 + side * 19, 23, ear - 1, ear)
    pen.oval(fur, 50, 26, 19, 22)
    for side in (-1, 1):
        pen.oval(skin, 50 + side * apart, 22, 7.5, 8)
    pen.oval(muzzle, 50, 35, random.uniform(10.5, 13), 9.5)
    brow = random.uniform(-1, 1)
    for side in (-1, 1):
        pen.limb("#4b382d", 1.3, (50 + side * (apart - 3), 18), (50 + side * (apart + 3.5), 18.5 + brow))
        pen.oval("#5a2f12", 50 + side * apart, 22.5, 2.3)
        pen.oval("black", 50 + side * apart, 22.5, 1.3)
        pen.oval("white", 50.7 + side * apart, 21.8, 0.5)
        pen.oval("#3a2a22", 50 + side * 1.8, 29.5, 1.2, 0.9)
    pen.limb("#4b382d", 0.8, (42.5, 37), (47, 38.3), (53, 38.3), (57.5, 37))
    return pen.picture


@cache
def duiker() -> Picture:
    pen = _Pen()
    for colour, hind, fore in (("#63371d", 31, 58), ("#a4592b", 22, 66)):
        pen.limb(colour, 3.6, (hind + 3, 66), (hind - 3, 82), (hind, 98))
        pen.limb(colour, 3.4, (fore - 3, 66), (fore, 82), (fore + 1, 98))
    pen.limb("#3b2416", 3, (17, 54), (11, 62))
    pen.oval("#a4592b", 42, 60, 28, 15)
    pen.oval("#a4592b", 28, 59, 14, 15)
    pen.limb("#a4592b", 12, (62, 58), (76, 44))
    pen.limb("#2b1c14", 1.8, (78, 37), (73, 27))
    pen.oval("#8a4820", 71, 37, 3, 6)
    pen.oval("#a4592b", 80, 42, 8, 6.5)
    pen.limb("#a4592b", 6, (82, 44), (91, 48))
    pen.oval("#1d1410", 93, 48.5, 2)
    pen.oval("#1d1410", 82, 41, 1.3)
    return pen.picture


@cache
def leopard() -> Picture:
    random, pen = Random(1), _Pen()
    for colour, hind, fore in (("#a97c34", 36, 62), ("#d9a548", 25, 74)):
        pen.limb(colour, 6.5, (hind + 4, 66), (hind - 2, 82), (hind, 95), (hind + 3, 96))
        pen.limb(colour, 6.5, (fore - 5, 66), (fore - 1, 82), (fore, 95), (fore + 3, 96))
    pen.limb("#d9a548", 3.6, (24, 58), (14, 64), (10, 74), (4, 76), (2, 70))
    pen.limb("#d9a548", 21, (31, 64), (66, 64))
    pen.limb("#d9a548", 14, (68, 62), (84, 55))
    pen.oval("#3a2a18", 81, 46, 2.8)
    pen.oval("#d9a548", 86, 54, 9, 8)
    pen.oval("#f0dcb4", 93, 57.5, 4.5, 3.6)
    for x, y in ((90, 52), (96.5, 55.5)):
        pen.oval("#1d1410", x, y, 1.2)
    for x in range(25, 76, 5):
        for y in (57, 62, 67, 71):
            pen.oval("#3a2a18", x + random.uniform(-1, 2), y + random.uniform(-1, 1), random.uniform(0.8, 1.6))
    return pen.picture


@cache
def elephant() -> Picture:
    pen = _Pen()
    for colour, hind, fore in (("#5f5c59", 29, 50), ("#85817c", 18, 60)):
        pen.limb(colour, 11, (hind + 2, 60), (hind, 94))
        pen.limb(colour, 11, (fore - 2, 60), (fore, 94))
    pen.limb("#5f5c59", 1.8, (11, 45), (5, 58), (5, 70))
    pen.oval("#85817c", 39, 52, 31, 24)
    pen.oval("#85817c", 76, 43, 15, 16)
    pen.limb("#85817c", 8, (85, 46), (91, 60), (91, 74), (94, 84))
    pen.limb("#f1e8d2", 2.4, (81, 57), (84, 68), (87, 75))
    pen.oval("#6f6b67", 65, 44, 11, 17)
    pen.oval("#1d1410", 83, 41, 1.2)
    return pen.picture


@cache
def _forest(place: str) -> Picture:
    random, (width, height) = Random(place), FRAME
    picture = Image.new("RGB", FRAME, "#9dbb7c")
    draw = ImageDraw.Draw(picture)
    for trunks, leaves, foot in (("#7d9a68", "#86ab66", 340), ("#5b6b48", "#5f8f4c", 370), ("#54452f", "#3f7038", 400)):
        for x in random.sample(range(width), 7):
            draw.line([(x, 0), (x + random.randint(-20, 20), foot)], trunks, random.randint(14, 40))
        for _ in range(260):
            x, y = random.randrange(width), random.choice([random.gauss(0, 60), random.gauss(foot, 25)])
            draw.ellipse((x - 26, y - 12, x + 26, y + 12), leaves)
    draw.rectangle((0, 410, width, height), "#8a7550")
    for _ in range(500):
        x, y = random.randrange(width), random.randint(405, height)
        draw.ellipse((x - 12, y - 4, x + 12, y + 4), random.choice(["#77623f", "#9c8558", "#6d7a42"]))
    return picture.filter(ImageFilter.GaussianBlur(2))


def photo(place: str, animals: Sequence[tuple[Picture, Box]]) -> Picture:
    picture = _forest(place).copy()
    for drawing, box in animals:
        left, top, right, bottom = map(round, box.corners(FRAME))
        small = drawing.resize((right - left, bottom - top), Image.Resampling.BOX)
        picture.paste(small, (left, top), small)
    return picture
