"""Did the camera move? Turning or zooming from one spot shifts the picture and proves nothing."""

import cv2
import numpy as np
import scipy  # loads `optimize`, which is slow, only when it is used

from rsm.outcome.patches import Tracks, transform
from rsm.outcome.photos import Photo

FLOOR = 0.002  # of the long side: about 6 mm of height on the published rig, above paper curl
LENSES = (0.45, 1.3)  # focal lengths assumed possible without EXIF, as shares of the long side


def floor(photo: Photo) -> float:
    """The least motion that counts, in working pixels."""
    return max(1.0, FLOOR * photo.side)


def _lenses(photo: Photo) -> tuple[float, float]:
    if photo.focal:
        return 0.85 * photo.focal, 1.15 * photo.focal
    return LENSES[0] * photo.side, LENSES[1] * photo.side


def _camera(photo: Photo, focal: float) -> np.ndarray:
    return np.array([[focal, 0, photo.centre[0]], [0, focal, photo.centre[1]], [0, 0, 1]])


def travel(left: Photo, right: Photo, tracks: Tracks) -> np.ndarray:
    """Each track's shift across the frame, in the first photo's pixels whatever the sizes."""
    return (tracks.matches - right.centre) * left.side / right.side - (tracks.points - left.centre)


def baseline_of(left: Photo, right: Photo, background: Tracks) -> float:
    """By how many floors a quarter of the background defies the best turn and zoom, K₁ R K₂⁻¹.

    A still camera never has a baseline, whatever else moves in front of it.
    """
    if np.median(np.hypot(*travel(left, right, background).T)) < floor(left):
        return 0.0
    tracks = background[np.arange(0, len(background), 1 + len(background) // 300)]
    here, there = ((p - p.mean(0)) @ (1, 1j) for p in (tracks.points, tracks.matches))
    gain = np.vdot(there, here) / np.vdot(there, there)

    def misfit(terms: np.ndarray) -> np.ndarray:
        focal = terms[3] * left.side
        first, second = _camera(left, focal), _camera(right, focal * np.exp(terms[4]))
        return tracks.offsets(first @ cv2.Rodrigues(terms[:3])[0] @ np.linalg.inv(second)).ravel()

    shortest, longest = (focal / left.side for focal in _lenses(left))
    start = [0, 0, np.angle(gain), (shortest + longest) / 2, -np.log(abs(gain) + 1e-9)]
    bounds = ([-np.inf] * 3 + [shortest, -np.inf], [np.inf] * 3 + [longest, np.inf])
    fit = scipy.optimize.least_squares(
        misfit, start, bounds=bounds, loss="soft_l1", ftol=1e-3, max_nfev=40
    )
    return float(np.quantile(np.hypot(*fit.fun.reshape(-1, 2).T), 0.75) / floor(left))


def lies_behind(
    left: Photo, right: Photo, plane: np.ndarray, point: np.ndarray, offset: np.ndarray
) -> bool:
    """Whether an offset from the plane means "farther away" for every motion that could cause it.

    That is what a print looks like when the plane was fitted to the clutter around it.
    """
    forward, agreement = np.linalg.inv(plane), []
    for focal in _lenses(left):
        first, second = _camera(left, focal), _camera(right, focal * right.side / left.side)
        ray = np.linalg.solve(first, [*point, 1])
        motion = np.linalg.inv(second) @ forward @ first
        _, turns, moves, normals = cv2.decomposeHomographyMat(
            motion * np.sign(motion @ ray)[2], np.eye(3)
        )
        for turn, move, normal in zip(turns, moves, normals, strict=True):
            if (facing := float(normal.ravel() @ ray)) > 0:
                nearer = second @ (turn @ ray * 0.98 / facing + move.ravel())
                expected = transform(plane, nearer[:2] / nearer[2]) - point
                agreement.append(
                    expected @ offset / (np.hypot(*expected) * np.hypot(*offset) + 1e-9)
                )
    return bool(agreement) and min(agreement) < -0.7 and max(agreement) < 0.4
