"""Four-cornered regions and their rectification."""

import math
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

Image: TypeAlias = NDArray[Any]
"""uint8 pixels: height x width for grey, height x width x 3 for BGR."""

Quad: TypeAlias = NDArray[Any]
"""4 x 2 float32 corners: top left, top right, bottom right, bottom left, as the content reads."""


def box_quad(left: float, top: float, right: float, bottom: float) -> Quad:
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], np.float32)


def quad_size(quad: Quad) -> tuple[float, float]:
    """Width and height, each the mean of two opposite sides."""
    a, b, c, d = quad.tolist()
    return (math.dist(a, b) + math.dist(d, c)) / 2, (math.dist(a, d) + math.dist(b, c)) / 2


def is_region(quad: Quad) -> bool:
    """Whether four corners run clockwise around a convex area that can be cut out."""
    return len(quad) == 4 and cv2.isContourConvex(quad) and cv2.contourArea(quad, oriented=True) >= 16


def grow(quad: Quad, along: float, across: float) -> Quad:
    """Add margins on every side, given as shares of the quad's height."""
    width, height = quad_size(quad)
    a, b, c, d = (complex(x, y) for x, y in quad.tolist())
    # Plain arithmetic: on four points it is several times faster than NumPy.
    top, bottom = ((end - start) * along * height / max(width, 1.0) for start, end in ((a, b), (d, c)))
    left, right = (d - a) * across, (c - b) * across
    corners = a - top - left, b + top - right, c + bottom + right, d - bottom + left
    return np.array([(corner.real, corner.imag) for corner in corners], np.float32)


def box_around(quad: Quad, box: Quad) -> Quad:
    """Place `box`, given in widths of `quad` from its centre, turned as the quad is."""
    across = (quad[[1, 2]] - quad[[0, 3]]).mean(axis=0)
    axes = np.array([across, (-across[1], across[0])])
    return np.asarray(quad.mean(axis=0) + box @ axes, np.float32)


def project(points: NDArray[Any], homography: NDArray[Any]) -> NDArray[Any]:
    """Map an array of (x, y) points of any shape."""
    flat = points.reshape(-1, 1, 2).astype(np.float32)
    return cv2.perspectiveTransform(flat, homography).reshape(points.shape)


def shared_share(first: Quad, second: Quad) -> float:
    """The part of the smaller quad that the other covers."""
    shared, _ = cv2.intersectConvexConvex(first, second)
    return shared / max(min(cv2.contourArea(first), cv2.contourArea(second)), 1e-6)


def contains(outer: Quad, inner: Quad) -> bool:
    """Whether the centre of `inner` lies in `outer`."""
    return cv2.pointPolygonTest(outer, inner.mean(axis=0).tolist(), False) >= 0


def warp(image: Image, quad: Quad, width: int, height: int, method: int = cv2.INTER_LINEAR) -> Image:
    """Map `quad` onto an upright picture of the given size, without anti-aliasing."""
    # Corners lie on pixel edges, while OpenCV counts from pixel centres.
    transform = cv2.getPerspectiveTransform(quad - 0.5, box_quad(-0.5, -0.5, width - 0.5, height - 0.5))
    return cv2.warpPerspective(
        image, transform, (width, height), flags=method, borderMode=cv2.BORDER_REPLICATE
    )


def rectify(image: Image, quad: Quad, max_height: int = 192) -> Image:
    """Cut out `quad` upright at its own resolution, or at `max_height` if that is less."""
    width, height = quad_size(quad)
    scale = min(1.0, max_height / max(height, 1.0))
    return warp(image, quad, max(1, round(width * scale)), max(1, round(height * scale)))


def resize(image: Image, width: int, height: int) -> Image:
    """Resize without aliasing. Halving first is several times faster than one INTER_AREA step."""
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    squeezed = image.shape[1] >= 2 * width or image.shape[0] >= 2 * height
    method = cv2.INTER_AREA if squeezed else cv2.INTER_LINEAR
    return cv2.resize(image, (width, height), interpolation=method)
