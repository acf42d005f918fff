"""Making two photos alike in brightness and blur, so that all that differs is the viewpoint.

Blur cannot be undone, but it can be added. The sharper photo gets the blur of the other, in each
direction, and the darker one is brightened until both are clipped alike.
"""

from dataclasses import replace

import cv2
import numpy as np

from rsm.outcome.patches import jacobian
from rsm.outcome.photos import Pair, Photo

SAME_BLUR, SAME_GAIN = 0.4, 1.12  # a variance in px², and a ratio: less than this is left alone
MOST_BLUR = 8.0  # px (σ); nothing can be followed through more
BAND, NOISE_BAND = (0.015, 0.2), 0.35  # cycles a pixel: where blur is read, and where noise is
RINGS, WEDGES = 16, 8  # the bins of the spectrum


def even(pair: Pair, plane: np.ndarray, where: np.ndarray) -> Pair:
    """Judge by the mask `where` of the first photo. `plane` need only be roughly right."""
    left, right, _ = pair
    size = left.grey.shape[::-1]
    shared = cv2.warpPerspective(np.ones_like(right.grey), plane, size, flags=cv2.INTER_NEAREST)
    shared[~where] = 0
    x, y, w, h = cv2.boundingRect(shared)
    if min(w, h) < 16:
        return pair
    second = cv2.warpPerspective(right.grey, plane, size, borderMode=cv2.BORDER_REPLICATE)
    first, second, shared = (image[y : y + h, x : x + w] for image in (left.grey, second, shared))

    gain = _gain(first[shared > 0][::7], second[shared > 0][::7])
    left_gain = 1 / gain if gain < 1 / SAME_GAIN else 1
    right_gain = gain if gain > SAME_GAIN else 1
    first = cv2.convertScaleAbs(first, alpha=left_gain)
    second = cv2.convertScaleAbs(second, alpha=right_gain)

    variances, axes = np.linalg.eigh(_extra_blur(first, second, shared))
    variances = np.clip(variances, -(MOST_BLUR**2), MOST_BLUR**2)
    variances[abs(variances) <= SAME_BLUR] = 0
    axes_there = jacobian(np.linalg.inv(plane), np.array([x + w / 2, y + h / 2])) @ axes
    return Pair(
        _altered(left, left_gain, axes * variances.clip(0) @ axes.T),
        _altered(right, right_gain, axes_there * (-variances).clip(0) @ axes_there.T),
        float(np.sqrt(abs(variances).max())),
    )


def _gain(first: np.ndarray, second: np.ndarray) -> float:
    """How much brighter the first photo is, at the grey levels that neither has clipped."""
    a, b = (np.quantile(values, np.linspace(0.002, 0.9, 200)) for values in (first, second))
    usable = (np.maximum(a, b) < 245) & (np.minimum(a, b) > 4)
    return float(np.median(a[usable] / b[usable])) if usable.any() else 1.0


def _extra_blur(first: np.ndarray, second: np.ndarray, where: np.ndarray) -> np.ndarray:
    """The covariance Σ of the blur that the second picture has beyond the first's.

    Blur multiplies the power at frequency f by exp(−4π² fᵀΣf), and a shift leaves it alone. So Σ
    is a regression of the log ratio of the two spectra, wherever both stand above their noise.
    """
    height, width = (cv2.getOptimalDFTSize(side) for side in where.shape)
    window = cv2.blur(where.astype(np.float32), (15, 15), borderType=cv2.BORDER_CONSTANT)
    window = np.clip(2 * window - 1, 0, 1)
    fy, fx = np.broadcast_arrays(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width))
    radius = np.sqrt(fx * fx + fy * fy)
    band, noisy = (radius > BAND[0]) & (radius < BAND[1]), radius > NOISE_BAND
    fx, fy, radius = fx[band], fy[band], radius[band]
    ring = (np.log(radius / BAND[0]) / np.log(BAND[1] / BAND[0]) * RINGS).astype(int)
    wedge = (np.arctan2(fy, fx) / np.pi % 1 * WEDGES).astype(int)
    bins = ring * WEDGES + wedge
    counts = np.bincount(bins)

    def binned(values: np.ndarray) -> np.ndarray:
        return np.bincount(bins, values) / counts.clip(1)

    spectra, clear = [], counts > 0
    for picture in (first.astype(np.float32), second.astype(np.float32)):
        detail = (picture - cv2.blur(picture, (25, 25))) * window
        power = np.abs(np.fft.rfft2(detail, (height, width))) ** 2
        noise = power[noisy].mean() + 1e-6
        spectra.append(binned(power[band]) - noise)
        clear &= spectra[-1] > 2 * noise
    if clear.sum() < 3 * WEDGES:
        return np.zeros((2, 2))
    ratio = np.log(spectra[0][clear] / spectra[1][clear])
    terms = 4 * np.pi**2 * np.array([fx * fx, 2 * fx * fy, fy * fy])
    design = np.column_stack([*map(binned, terms), np.ones(len(counts))])[clear]
    weights = 1 / (1 + ratio**2)  # a streak is like a Gaussian only until it halves the contrast
    xx, xy, yy, _ = np.linalg.lstsq(design * weights[:, None], ratio * weights, rcond=None)[0]
    return np.array([[xx, xy], [xy, yy]])


def _altered(photo: Photo, gain: float, blur: np.ndarray) -> Photo:
    """A photo brightened by `gain`, and then given a Gaussian blur of this covariance."""
    if gain != 1:
        photo = replace(photo, pixels=cv2.convertScaleAbs(photo.pixels, alpha=gain))
    if not blur.any():
        return photo
    reach = int(3 * np.sqrt(blur.diagonal().max()) + 2)
    along = np.fft.fftfreq(2 * reach + 1)
    frequencies = np.dstack(np.meshgrid(along, along))
    response = np.exp(-2 * np.pi**2 * (frequencies @ blur * frequencies).sum(-1))
    kernel = np.fft.fftshift(np.fft.ifft2(response).real)
    return replace(photo, pixels=cv2.filter2D(photo.pixels, -1, kernel))
