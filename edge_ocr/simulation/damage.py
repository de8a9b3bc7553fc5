"""What covers, lenses, light and sensors do to a picture. Works on grey and on BGR."""

import math
from functools import cache

import cv2
import numpy as np

from calibration.geometry import Image, Quad, resize
from edge_ocr.simulation.canvas import blend, curve, greyish
from edge_ocr.simulation.dice import Dice

_LEVELS = np.arange(256, dtype=np.float32)[:, None] / 255
_NOISE_SIDE = 512
_NOISE_SIGMA = 32
# Any less, and darkening would round the characters away.
_LEAST_CONTRAST_FOR_NIGHT = 14


def tilted(quad: Quad, dice: Dice, degrees: float, skew: float) -> Quad:
    """`quad` turned about its centre, each corner then moved by up to `skew` pixels."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    centre = quad.mean(axis=0)
    moves = [(dice.around(skew), dice.around(skew)) for _ in range(4)]
    return np.asarray((quad - centre) @ [[cos, sin], [-sin, cos]] + centre + moves, np.float32)


def clouds(dice: Dice, like: Image, rows: int, columns: int, low: float, high: float) -> Image:
    """A smooth random field between two grey levels, shaped as `like`."""
    cells = (dice.grid(rows, columns) * ((high - low) / 255) + low).astype(np.uint8)
    return _spread(cells, like)


def _spread(cells: Image, like: Image) -> Image:
    field = cv2.resize(cells, like.shape[1::-1])
    return field if like.ndim == 2 else cv2.cvtColor(field, cv2.COLOR_GRAY2BGR)


def shade(image: Image, dice: Dice, strength: float) -> Image:
    """Uneven light, now and then with the hard edge of a shadow."""
    light = clouds(dice, image, dice.randint(2, 3), dice.randint(2, 6), 255 * (1 - strength), 255)
    if dice.chance(0.2):
        level = 255 * (1 - strength / 2)
        light = cv2.addWeighted(light, 6, light, 0, -5 * level)
        light = cv2.addWeighted(light, strength * 0.8, light, 0, 255 * (1 - strength * 0.8))
    return cv2.multiply(image, light, scale=1 / 255)


def glare(image: Image, dice: Dice, strength: float) -> Image:
    """A lamp's reflection in the cover."""
    x = (np.linspace(0, 1, 32) - dice.random()) / dice.log_uniform(0.04, 0.5)
    y = (np.linspace(0, 1, 16)[:, None] - dice.random()) / dice.log_uniform(0.08, 0.9)
    spot = np.exp(-((x + dice.around(1) * y) ** 2 + y**2)) * (255 * strength)
    return cv2.add(image, _spread(spot.clip(0, 255).astype(np.uint8), image))


def reflect(image: Image, scene: Image, dice: Dice, strength: float) -> Image:
    """Part of the room, mirrored in the cover."""
    height, width = scene.shape[:2]
    top, left = dice.randrange(height // 2), dice.randrange(width // 2)
    part = scene[top : top + dice.randint(8, height // 2), left : left + dice.randint(16, width // 2)]
    if image.ndim == 2:
        part = cv2.cvtColor(part, cv2.COLOR_BGR2GRAY)
    return cv2.addWeighted(image, 1 - strength, cv2.resize(part, image.shape[1::-1]), strength, 0)


def soil(image: Image, dice: Dice, size: float) -> Image:
    """Specks, scratches and pen strokes, small beside characters `size` pixels high."""
    height, width = image.shape[:2]
    marked = image.copy()
    for _ in range(dice.randint(2, 16)):
        centre = dice.randrange(width), dice.randrange(height)
        axes = round(size * dice.uniform(0, 0.07)), round(size * dice.uniform(0, 0.05))
        cv2.ellipse(marked, centre, axes, dice.randrange(180), 0, 360, greyish(dice, 0, 1), cv2.FILLED)
    for _ in range(dice.randint(0, 2)):
        steps = [(dice.randrange(width), dice.randrange(height))]
        steps += [(round(dice.around(size)), round(dice.around(size))) for _ in range(3)]
        thickness = 1 + int(size * 0.13 * dice.random() ** 2)
        path = np.cumsum(steps, axis=0).astype(np.int32)
        cv2.polylines(marked, [path], False, greyish(dice, 0, 1), thickness, cv2.LINE_AA)
    opacity = dice.uniform(0.25, 0.9)
    return cv2.addWeighted(marked, opacity, image, 1 - opacity, 0)


def grime(image: Image, dice: Dice, size: float, strength: float) -> Image:
    """Mottled dust, wipe marks or dried drops on the cover."""
    height, width = image.shape[:2]
    grain, streak = size * dice.log_uniform(0.06, 0.5), dice.choice([1, 1, 4, 0.25])
    rows, columns = max(2, round(height / max(grain, 1))), max(2, round(width / max(grain * streak, 1)))
    spots = cv2.resize(dice.grid(rows, columns), (width, height), interpolation=cv2.INTER_CUBIC)
    patches = clouds(dice, spots, 2, dice.randint(2, 5), 0, 255 * strength)
    cover = np.empty_like(image)
    cover[:] = dice.randint(20, 240)
    return blend(image, cover, cv2.multiply(spots, patches, scale=1 / 255))


def glints(image: Image, dice: Dice, size: float) -> Image:
    """Small highlights with a halo, in a row as on the drums of a counter, or anywhere."""
    height, width = image.shape[:2]
    light: Image = np.zeros((height, width), np.uint8)
    level, scatter = dice.uniform(0.2, 0.8) * height, dice.choice([0.03, 0.5]) * height
    for _ in range(dice.randint(1, 7)):
        centre = dice.randrange(width), round(level + dice.around(scatter))
        axes = round(size * dice.log_uniform(0.03, 0.25)), round(size * dice.log_uniform(0.03, 0.12))
        cv2.ellipse(light, centre, axes, dice.choice([0, 0, 90]), 0, 360, dice.randint(120, 255), cv2.FILLED)
    halo = 1 + 2 * round(size * dice.uniform(0.05, 0.25))
    return cv2.add(image, _spread(cv2.add(cv2.blur(light, (3, 3)), cv2.blur(light, (halo, halo))), image))


def wire(image: Image, dice: Dice, size: float) -> Image:
    """A seal wire, a crack or a run of paint, thinner than would hide a character."""
    height, width = image.shape[:2]
    x = dice.uniform(0, width)
    start, bow, end = (
        np.array([x + dice.around(2 * size), height * dice.uniform(top, bottom)])
        for top, bottom in ((-0.2, 0.1), (0, 1), (-0.1, 1.2))
    )
    path = curve(start, bow, end, 12).astype(np.int32)
    colour = greyish(dice, 0.8, 1) if dice.chance(0.6) else greyish(dice, 0, 0.6)
    thickness = max(1, round(size * dice.uniform(0.03, 0.17)))
    return cv2.polylines(image.copy(), [path], False, colour, thickness, cv2.LINE_AA)


def occlude(image: Image, quad: Quad, dice: Dice) -> Image:
    """Hide `quad` behind tape, a cable, a finger or a burnt-out highlight."""
    mask = np.zeros(image.shape[:2], np.uint8)
    cv2.fillConvexPoly(mask, quad.round().astype(np.int32), 255)
    cover = np.empty_like(image)
    cover[:] = 255 if dice.chance(0.3) else np.resize(greyish(dice, 0, 1), image.shape[2:])
    softness = dice.choice([1, 3, 5])
    return blend(image, shade(cover, dice, dice.uniform(0, 0.3)), cv2.blur(mask, (softness, softness)))


def bend(image: Image, sag: float) -> Image:
    """Bow the rows by `sag` pixels, as a wide lens does close up."""
    height, width = image.shape[:2]
    columns, rows = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    rows += sag * (np.linspace(-1, 1, width, dtype=np.float32) ** 2 - 0.5)
    return cv2.remap(image, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def defocus(image: Image, sigma: float) -> Image:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def shake(image: Image, dice: Dice, length: float) -> Image:
    """Motion blur along a random direction."""
    reach, angle = math.ceil(length / 2), dice.uniform(0, math.pi)
    x, y = round(length / 2 * math.cos(angle)), round(length / 2 * math.sin(angle))
    kernel = np.zeros((2 * reach + 1, 2 * reach + 1), np.float32)
    cv2.line(kernel, (reach - x, reach - y), (reach + x, reach + y), 1)
    return cv2.filter2D(image, -1, kernel / kernel.sum())


def stretch_levels(image: Image, dice: Dice, strength: float) -> Image:
    """Exposure, gamma, haze and colour cast."""
    channels = 3 if image.ndim == 3 else 1
    cast = np.array([1 + dice.around(0.22 * strength) for _ in range(channels)], np.float32)
    gain, gamma = 2 ** dice.uniform(-strength, 0.7 * strength), 2 ** dice.around(0.8 * strength)
    haze = dice.random() ** 2 * 0.7 * strength
    levels = (_LEVELS**gamma * gain * cast).clip(0, 1) * (1 - haze) + haze * dice.uniform(0.2, 1)
    return cv2.LUT(image, (levels * 255).astype(np.uint8).reshape(256, 1, channels))


def night(image: Image, dice: Dice) -> Image:
    return cv2.convertScaleAbs(image, alpha=dice.uniform(0.15, 0.5))


@cache
def _noise_bank(coloured: bool) -> Image:
    noise = np.random.default_rng(0).normal(128, _NOISE_SIGMA, (_NOISE_SIDE, _NOISE_SIDE, 3))
    if not coloured:
        noise[:] = noise[..., :1]
    return noise.clip(0, 255).astype(np.uint8)


def add_noise(image: Image, dice: Dice, sigma: float) -> Image:
    """Sensor noise, cut from a bank because drawing it anew costs more than all other damage."""
    height, width = image.shape[:2]
    bank = _noise_bank(dice.chance(0.4))
    if max(height, width) >= _NOISE_SIDE:
        bank = np.tile(bank, (height // _NOISE_SIDE + 1, width // _NOISE_SIDE + 1, 1))
    top, left = dice.randrange(bank.shape[0] - height), dice.randrange(bank.shape[1] - width)
    noise = bank[top : top + height, left : left + width]
    weight = sigma / _NOISE_SIGMA
    return cv2.addWeighted(image, 1, noise if image.ndim == 3 else noise[..., 0], weight, -128 * weight)


def compress(image: Image, quality: int) -> Image:
    _, data = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_UNCHANGED))


def photograph(image: Image, dice: Dice, size: float, severity: float, scenes: list[Image]) -> Image:
    """The whole chain from cover to file.

    Blur and dirt scale with `size`, the height of the characters in pixels, so that at a
    `severity` of 1 most of them can still just be read.
    """
    height, width = image.shape[:2]
    if dice.chance(0.35):
        image = soil(image, dice, size)
    if dice.chance(0.22):
        image = grime(image, dice, size, dice.uniform(0.2, 0.8) * severity)
    if scenes and dice.chance(0.35):
        image = reflect(image, dice.choice(scenes), dice, dice.uniform(0.05, 0.45) * severity)
    if dice.chance(0.7):
        image = shade(image, dice, dice.uniform(0.1, 0.8) * severity)
    if dice.chance(0.3):
        image = glare(image, dice, dice.uniform(0.2, 0.9) * severity)
    blur = severity * size * dice.random()
    if dice.chance(0.2):
        image = shake(image, dice, 1 + 0.24 * blur)
    elif dice.chance(0.8):
        image = defocus(image, 0.3 + 0.075 * blur)
    if dice.chance(0.45):
        scale = min(1, dice.uniform(9 + 10 * (1 - severity), 28) / size)
        image = resize(image, max(2, round(width * scale)), max(2, round(height * scale)))
    image = stretch_levels(image, dice, severity)
    if dice.chance(0.1) and cv2.meanStdDev(image)[1].mean() > _LEAST_CONTRAST_FOR_NIGHT:
        image = night(image, dice)
    if dice.chance(0.75):
        contrast = float(cv2.meanStdDev(image)[1].mean())
        image = add_noise(image, dice, 0.5 + contrast * severity * dice.log_uniform(0.03, 0.3))
    if dice.chance(0.1) and min(image.shape[:2]) > 0.7 * height and size > 20:  # A phone's noise filter.
        image = cv2.medianBlur(image, 3)
    if dice.chance(0.25):
        amount = dice.uniform(0.4, 1.6)
        image = cv2.addWeighted(image, 1 + amount, defocus(image, dice.uniform(0.8, 1.8)), -amount, 0)
    if dice.chance(0.5):
        image = compress(image, dice.randint(round(70 - 45 * severity), 95))
    return cv2.resize(image, (width, height))
