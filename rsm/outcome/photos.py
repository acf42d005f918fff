"""Reading photographs, masks and regions as they come, at the size the checks work at."""

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from rsm.errors import InputError

MAX_PIXELS = 110_000_000  # admits a 108-megapixel phone
MIN_SIDE, MIN_REGION = 32, 8
WORKING_SIDE = 1024
DRAFT = 0.95  # of the working size is enough, so that a 12-megapixel JPEG decodes at a quarter
USUAL_LENS = 0.8  # a phone's focal length, as a share of the picture's long side
LENSES = (0.45, 1.3)  # the shortest and the longest that are thought possible, likewise
FLOOR = 0.002  # of the long side: about 6 mm of height on the published rig, above paper curl
FILM_DIAGONAL = 43.27  # mm; EXIF states the focal length for 35 mm film

Source = str | os.PathLike[str] | np.ndarray
Box = tuple[int, int, int, int]

pillow_heif.register_heif_opener()


@dataclass(frozen=True, eq=False)
class Photo:
    """Upright RGB `pixels`, at most WORKING_SIDE long, of a picture whose full size is `size`.

    `focal` is in working pixels. It is the only metadata read, and none is kept.
    """

    pixels: np.ndarray
    size: tuple[int, int]
    focal: float | None = None

    @cached_property
    def grey(self) -> np.ndarray:
        return cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY)

    @property
    def side(self) -> int:
        return max(self.pixels.shape[:2])

    @property
    def scale(self) -> float:
        """Full-size pixels per working pixel."""
        return max(self.size) / self.side

    @property
    def centre(self) -> np.ndarray:
        return (np.array(self.pixels.shape[1::-1]) - 1) / 2

    @property
    def floor(self) -> float:
        """The least motion that counts, in working pixels."""
        return max(1.0, FLOOR * self.side)

    @property
    def lenses(self) -> np.ndarray:
        """The shortest and the longest focal length that it may have been taken with."""
        return self.focal * np.array([0.85, 1.15]) if self.focal else self.side * np.array(LENSES)

    def camera(self, intrinsics: Sequence[float] | None = None) -> np.ndarray:
        """The working camera matrix: from full-size fx, fy, cx, cy, or EXIF, or a usual lens."""
        if intrinsics is None:
            fx = fy = self.focal or USUAL_LENS * self.side
            cx, cy = self.centre
        else:
            fx, fy = np.divide(intrinsics[:2], self.scale)
            cx, cy = self.point(intrinsics[2:], "the intrinsics' centre")
            if not (0.1 < fx / self.side < 50 and 0.1 < fy / self.side < 50):
                raise InputError("the intrinsics' fx and fy must be focal lengths in pixels")
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])

    def point(self, pixel: Sequence[float], name: str) -> tuple[float, float]:
        """A pixel of the full-size picture, in the working one."""
        (x, y), (width, height) = pixel, self.size
        if not (0 <= x < width and 0 <= y < height):
            raise InputError(f"{name} {x:g},{y:g} lies outside the {width}×{height} picture")
        return x * self.grey.shape[1] / width, y * len(self.grey) / height

    def fit(self, array: np.ndarray, name: str) -> np.ndarray:
        """Bring a full-size mask or depth frame to the working size, without mixing values."""
        height, width = self.grey.shape
        if array.shape != self.size[::-1]:
            found, wanted = ("×".join(map(str, s)) for s in (array.shape[::-1], self.size))
            raise InputError(f"{name}: its shape is {found}, but the picture's is {wanted}")
        rows = (np.arange(height) + 0.5) * self.size[1] / height
        columns = (np.arange(width) + 0.5) * self.size[0] / width
        return np.asarray(array[np.ix_(rows.astype(int), columns.astype(int))])

    def region(self, roi: Sequence[float]) -> np.ndarray:
        """The working mask of a box (x, y, width, height) in the upright, full-size picture."""
        (x, y, w, h), (width, height) = roi, self.size
        name = "region " + ",".join(f"{value:g}" for value in roi)
        if not (w > 0 and h > 0):
            raise InputError(f"{name}: its width and height must be positive")
        if not (x >= 0 and y >= 0 and x + w <= width and y + h <= height):
            raise InputError(f"{name} reaches outside the {width}×{height} picture")
        if min(w, h) < (least := round(MIN_REGION * self.scale)):
            raise InputError(f"{name} is too small: each side needs at least {least} pixels")
        x0, y0, x1, y1 = (round(value / self.scale) for value in (x, y, x + w, y + h))
        mask = np.zeros(self.grey.shape, bool)
        mask[y0:y1, x0:x1] = True
        return mask

    def box(self, mask: np.ndarray) -> Box:
        """The full-size box around a working mask."""
        x, y, w, h = (round(v * self.scale) for v in cv2.boundingRect(mask.astype(np.uint8)))
        return x, y, min(w, self.size[0] - x), min(h, self.size[1] - y)


class Pair(NamedTuple):
    """Two photos, and the σ of the widest blur that `even` added to one, in the first's pixels."""

    left: Photo
    right: Photo
    blur: float = 0.0

    def travel(self, points: np.ndarray, matches: np.ndarray) -> np.ndarray:
        """Each point's shift across the frame, in the first photo's pixels whatever the sizes."""
        left, right, _ = self
        return (matches - right.centre) * left.side / right.side - (points - left.centre)


def name_of(source: Source, kind: str) -> str:
    return kind if isinstance(source, np.ndarray) else os.fspath(source)


@contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[Image.Image]:
    """Open an image, refusing a huge one from its header. Any failure to decode is bad input."""
    name = os.fspath(path)
    too_large = InputError(f"{name}: over the limit of {MAX_PIXELS // 10**6} megapixels")
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise InputError(f"{name}: not a readable image (JPEG, PNG, HEIC, WebP, TIFF)") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or f"truncated or damaged image ({error})"
        raise InputError(f"{name}: {' '.join(cause.split())}") from None


def _eight_bit(array: np.ndarray) -> np.ndarray:
    if array.dtype == np.uint8:
        return array
    array = np.nan_to_num(array.astype(np.float32))
    top = float(array.max())
    return np.clip(array * 255 / (1 if top <= 1 else max(top, 255)), 0, 255).astype(np.uint8)


def _shrink(image: Image.Image, name: str) -> Photo:
    exif = image.getexif()
    size = image.size[::-1] if exif.get(ExifTags.Base.Orientation) in (5, 6, 7, 8) else image.size
    if min(size) < MIN_SIDE * max(1, max(size) / WORKING_SIDE):
        raise InputError(f"{name}: {size[0]}×{size[1]} pixels is too small or narrow to check")
    film = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.FocalLengthIn35mmFilm)
    shrink = min(1, WORKING_SIDE / max(size))
    image.draft("RGB", (round(image.width * DRAFT * shrink), round(image.height * DRAFT * shrink)))
    ImageOps.exif_transpose(image, in_place=True)
    if image.format == "TIFF":  # its reader turns the picture by itself
        size = image.size
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(_eight_bit(np.asarray(image)))
    if image.mode not in ("RGB", "RGBA"):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    working = round(size[0] * shrink), round(size[1] * shrink)
    image = image.resize(working, Image.Resampling.HAMMING)
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", working, "white"), image).convert("RGB")
    focal = None
    if isinstance(film, int) and 10 <= film <= 1000:
        focal = film / FILM_DIAGONAL * float(np.hypot(*working))
    return Photo(np.asarray(image), size, focal)


def load_photo(source: Source | Photo) -> Photo:
    """Read an image file, or take a grey, RGB or RGBA array."""
    if isinstance(source, Photo):
        return source
    if not isinstance(source, np.ndarray):
        with opened(source) as image:
            return _shrink(image, os.fspath(source))
    if source.ndim < 2 or source.shape[2:] not in ((), (3,), (4,)) or not source.size:
        raise InputError(f"image: an array of shape {source.shape} is not grey, RGB or RGBA")
    return _shrink(Image.fromarray(_eight_bit(source)), "image")


def load_mask(source: Source, photo: Photo) -> np.ndarray:
    """The working mask of the object: opaque pixels if some are clear, else the bright ones."""
    name = name_of(source, "mask")
    if not isinstance(source, np.ndarray):
        with opened(source) as image:
            ImageOps.exif_transpose(image, in_place=True)
            alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
            if alpha and alpha.getextrema()[0] == 0:
                source = np.asarray(alpha)
            elif len(image.getbands()) > 1:
                source = np.asarray(image.convert("RGB")).max(2)
            else:
                source = np.asarray(image)
    values = photo.fit(source, name).astype(np.float32)
    mask = values > values.max() / 2
    if mask.sum() < MIN_REGION**2:
        raise InputError(f"{name}: the mask marks no object, or one too small to check")
    return mask
