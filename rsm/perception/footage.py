"""The frames of a video, or of a folder of pictures."""

import math
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pillow_heif
from PIL import Image, ImageOps

from rsm.errors import InputError
from rsm.logs.conventions import natural
from rsm.world.box import Picture

PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".tif", ".tiff", ".heic", ".ppm", ".pgm")
TEXTS = (".csv", ".txt", ".json", ".jsonl")  # FFmpeg would play some of these as a terminal
USUAL_FPS = 2.0
MATROSKA, SEGMENT = bytes.fromhex("1a45dfa3"), bytes.fromhex("18538067")


class Shot(NamedTuple):
    """A frame's seconds from the start, and its number. `picture()` decodes it, as RGB."""

    time: float
    number: int
    picture: Callable[[], Picture]


class Footage:
    """Iterating gives shots, each to be decoded before the next is asked for.

    Parameters
    ----------
    fps
        How many frames to take from each second of a video: by default 2. For a folder, how many
        pictures were taken each second: by default 1. They are in the order of their names.
    """

    def __init__(self, path: Path, fps: float | None = None) -> None:
        if fps is not None and not 1e-6 <= fps <= 1000:
            raise InputError(f"--fps must be above 0 and at most 1000, not {fps:g}")
        if not (path.is_dir() or path.is_file()):
            raise InputError(f"{path}: there is no such video or folder")
        self.path, self.warnings = path, list[str]()
        self._pictures = _pictures_in(path)
        self.fps = fps or (1.0 if self._pictures else USUAL_FPS)
        self.expected = len(self._pictures)
        if len(self._pictures) > 1 and fps is None:
            self.warnings.append("the pictures were taken to be a second apart; --fps sets that")
        if not self._pictures:
            video, self._rate, self._length = _open(path)
            video.release()
            self.expected = math.ceil(self._length * min(1, self.fps / self._rate))

    def __iter__(self) -> Iterator[Shot]:
        if not self._pictures:
            return self._of_video()
        return (Shot(n / self.fps, n, partial(_read, x)) for n, x in enumerate(self._pictures))

    def _of_video(self) -> Iterator[Shot]:
        def decode() -> Picture:
            done, picture = video.retrieve()
            if not done:
                raise InputError(f"{self.path}: frame {number} is damaged")
            return np.ascontiguousarray(picture[..., ::-1], np.uint8)

        video, _, _ = _open(self.path)
        number = due = 0
        time = -math.inf
        try:
            while video.grab():
                # A phone's frames come at an uneven rate, and a raw stream's have no times.
                stamp = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
                time = max(0.0, stamp if stamp > time else time + 1 / self._rate)
                if (slot := math.floor(time * self.fps + 1e-3)) >= due:
                    due = slot + 1
                    yield Shot(time, number, decode)
                number += 1
        finally:
            video.release()
        if not number:
            raise InputError(f"{self.path}: no frame of this video can be decoded")
        # The length that a file claims may be that of its sound.
        if time < 0.9 * self._length / self._rate - 1 and not _is_whole_matroska(self.path):
            self.warnings.append(
                f"the pictures of {self.path} end after {time:.0f} s of "
                f"{self._length / self._rate:.0f}: it is cut short, unless its sound is longer"
            )


def _is_whole_matroska(path: Path) -> bool:
    """Whether this is an MKV or WebM file with as many bytes as its header states (RFC 8794)."""
    with path.open("rb") as file:
        head = file.read(256)
    before, segment, rest = head.partition(SEGMENT)
    if not head.startswith(MATROSKA) or not rest:
        return False
    width = 9 - rest[0].bit_length()  # the first 1 bit marks how many bytes the number has
    stated = int.from_bytes(rest[:width]) - (1 << 7 * width)
    return len(before + segment) + width + stated <= path.stat().st_size


def _pictures_in(path: Path) -> list[Path]:
    files = [x for x in path.iterdir() if not x.name.startswith(".")] if path.is_dir() else [path]
    pictures = sorted(x for x in files if x.suffix.lower() in PICTURES and x.is_file())
    if path.is_dir() and not pictures:
        raise InputError(f"{path}: this folder has no pictures")
    return sorted(pictures, key=lambda picture: natural(picture.name))


def _open(path: Path) -> tuple[cv2.VideoCapture, float, int]:
    """A video, its frames a second, and how many it claims to have."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    if path.suffix.lower() in TEXTS:
        raise InputError(f"{path}: this is text, not a video; `rsm track` reads logs")
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    video = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    if not video.isOpened():
        raise InputError(f"{path}: this is not a video that OpenCV reads, or it is damaged")
    rate, length = video.get(cv2.CAP_PROP_FPS), video.get(cv2.CAP_PROP_FRAME_COUNT)
    return video, rate if 0 < rate < 1e4 else 25.0, int(length) if 0 < length < 1e9 else 0


def _read(path: Path) -> Picture:
    pillow_heif.register_heif_opener()
    try:
        with Image.open(path) as file:
            picture = ImageOps.exif_transpose(file)
            if picture.mode.startswith("I"):  # 16 bits of grey, which convert() would clip
                picture = Image.fromarray((np.array(picture) >> 8).astype(np.uint8))
            return np.array(picture.convert("RGB"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise InputError(f"{path}: this picture is damaged; remove or replace it") from None
