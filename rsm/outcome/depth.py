"""Heights above the table, from a height map or from a depth camera that sees it at a tilt."""

import math
import os
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from PIL import ImageOps

from rsm.errors import InputError
from rsm.outcome.photos import MAX_PIXELS, Photo, Source, name_of, opened
from rsm.outcome.segment import components, morph, robust_sigma, sample, surroundings, union

SIGMAS = 4.0  # as published
HALF_NORMAL_QUARTILE = 0.319
WARP = 0.012  # of the distance: a real sensor bends a flat table by about this much
TOO_NOISY = 0.06  # of the distance; with a limit above this, most objects would go unseen
RANGE = (0.05, 20.0)  # metres; a median depth outside it means wrong units
HOLE = 65535  # the largest 16-bit value, which means "no reading", as in 7-Scenes
LEAST_VALID, LEAST_TABLE = 0.05, 0.2  # shares of the pixels


class Relief(NamedTuple):
    """Which working pixels stand above the table, and which the sensor says nothing about."""

    raised: np.ndarray
    blind: np.ndarray


def read_relief(
    source: Source,
    photo: Photo,
    field: np.ndarray,
    table_z: float | None = None,
    scale: float | None = None,
    intrinsics: Sequence[float] | None = None,
) -> Relief:
    """With `scale` or `intrinsics` the source is camera depth, and otherwise a height map."""
    name, array = name_of(source, "depth"), _load(source)
    values = photo.fit(array, name).astype(np.float32)
    values[values == HOLE] = np.nan
    if scale is None and intrinsics is None:
        if table_z is None and array.dtype == np.uint16:
            raise InputError(
                f"{name}: 16-bit values may be camera depth or heights. For depth give "
                "--depth-scale and --intrinsics, and for a height map --table-z"
            )
        return _of_heights(values, table_z, name)
    if table_z is not None:
        raise InputError("--table-z is for a height map; with camera depth the table is found")
    if scale is not None and not 0 < scale < math.inf:
        raise InputError(f"--depth-scale is units in a metre, such as 1000, not {scale}")
    metres = values / (scale or (1 if array.dtype.kind == "f" else 1000))
    metres[~np.isfinite(metres) | (metres < 0)] = 0
    if metres.any() and not RANGE[0] < (typical := np.median(metres[metres > 0])) < RANGE[1]:
        raise InputError(f"{name}: its median depth would be {typical:.3g} m; check --depth-scale")
    metres[metres > 2 * RANGE[1]] = 0  # such as a hole's code that was scaled with the rest
    return _of_depth(metres, photo.camera(intrinsics), surroundings(field))


def _load(source: Source) -> np.ndarray:
    name = name_of(source, "depth")
    if isinstance(source, np.ndarray):
        array = source
    elif name.lower().endswith(".npy"):
        try:
            array = np.load(os.fspath(source), mmap_mode="r")
        except (OSError, ValueError, EOFError) as error:
            cause = getattr(error, "strerror", None) or "not a readable .npy array"
            raise InputError(f"{name}: {cause}") from None
    else:
        with opened(source) as image:
            ImageOps.exif_transpose(image, in_place=True)
            array = np.asarray(image.convert("RGB") if image.mode in ("P", "LA", "RGBA") else image)
        if array.ndim == 3 and np.ptp(array, axis=2).max() <= 2:  # grey, saved as colour
            array = array[..., 0]
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "buif":
        raise InputError(f"{name}: not an array of numbers")
    if array.size > MAX_PIXELS:
        raise InputError(f"{name}: over the limit of {MAX_PIXELS // 10**6} megapixels")
    if (array := array.squeeze()).ndim != 2:
        raise InputError(f"{name}: depth has one number a pixel, but its shape is {array.shape}")
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _of_heights(heights: np.ndarray, table_z: float | None, name: str) -> Relief:
    if table_z is not None and not math.isfinite(table_z):
        raise InputError(f"--table-z must be a number, not {table_z}")
    valid = np.isfinite(heights)
    if valid.mean() < LEAST_VALID:
        return _unusable(valid)
    # Neighbours' differences give the noise however much of the table is covered.
    steps = np.diff(heights)
    noise = robust_sigma(steps[np.isfinite(steps)]) / math.sqrt(2)
    table = float(np.median(heights[valid])) if table_z is None else table_z
    below = table - heights[valid & (heights <= table)]  # shows a wavy or sloping table
    if below.size:
        noise = max(noise, np.quantile(below, 0.25) / HALF_NORMAL_QUARTILE)
    limit = SIGMAS * noise
    sunken = union(components(morph(valid & (heights < table - limit), cv2.MORPH_OPEN, 2)), valid)
    if table_z is None and np.any(heights[sunken]):  # zeros there are only missing readings
        raise InputError(
            f"{name}: parts of it lie below its median, so that is not the table. For a height "
            "map give --table-z, and for camera depth --depth-scale and --intrinsics"
        )
    return _relief(heights - table, valid & ~sunken, limit)


def _of_depth(metres: np.ndarray, camera: np.ndarray, around: np.ndarray) -> Relief:
    """On a plane n·p = 1, inverse depth is linear in the ray: 1/z = n·(x, y, 1)."""
    valid = metres > 0
    if (valid & around).sum() < LEAST_VALID * around.sum():
        return _unusable(valid)
    (fx, _, cx), (_, fy, cy), _ = camera.astype(np.float32)
    rows, columns = np.indices(metres.shape, np.float32)
    points = np.dstack([(columns - cx) / fx * metres, (rows - cy) / fy * metres, metres])
    some = points[sample(valid & around, 1500)].astype(float)
    distance = float(np.median(some[:, 2]))

    triples = some[np.random.default_rng(0).integers(len(some), size=(300, 3))]
    normals = np.linalg.pinv(triples).sum(2)
    gaps = np.abs(some @ normals.T - 1) / np.linalg.norm(normals, axis=1)
    best = np.minimum(gaps, WARP * distance).mean(0).argmin()
    normal, limit = normals[best], 2 * WARP * distance
    for _ in range(4):
        heights = (1 - some @ normal) / np.linalg.norm(normal)
        table = np.abs(heights) < limit
        if table.mean() < LEAST_TABLE:
            return _unusable(valid)
        normal = np.linalg.lstsq(some[table] / some[table, 2:], 1 / some[table, 2], rcond=None)[0]
        limit = max(WARP * distance / 2, 3 * robust_sigma(heights[table]))

    heights = (1 - points @ normal.astype(np.float32)) / np.linalg.norm(normal)
    heights = cv2.medianBlur((heights * valid).astype(np.float32), 5)
    noise = robust_sigma(heights[valid & around & (np.abs(heights) < limit)])
    limit = max(WARP * distance, SIGMAS * noise)
    return _relief(heights, valid, limit) if limit < TOO_NOISY * distance else _unusable(valid)


def _relief(heights: np.ndarray, valid: np.ndarray, limit: float) -> Relief:
    unit = max(valid.shape) / 500
    raised = morph(valid & (heights > limit), cv2.MORPH_OPEN, unit)
    raised = union(components(morph(raised, cv2.MORPH_CLOSE, 2 * unit)), valid)
    # Every standing thing casts a thin hole beside it, and such holes hide nothing else.
    return Relief(raised, ~valid & ~morph(raised, cv2.MORPH_DILATE, 6 * unit))


def _unusable(like: np.ndarray) -> Relief:
    return Relief(np.zeros_like(like), np.ones_like(like))
