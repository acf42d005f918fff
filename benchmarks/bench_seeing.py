"""A frame through each detector, and the 1,320 published commands with embeddings cached."""

from functools import partial

import cv2
from reporting import cpu_seconds, finish, report

from rsm.experiments.commands import PUBLISHED_VARIANTS, published_trial
from rsm.language import parse
from rsm.language.judges import ByImageText, by_color
from rsm.perception.color import detect_by_color
from rsm.perception.neural import OnnxDetector
from rsm.world.render import sample_views

cv2.setNumThreads(1)
images = [image for seed in range(100) for image, _ in sample_views(seed, 1)]
for name, detect, target in (
    ("our detector", OnnxDetector(), 20),
    ("baseline: the colour detector", detect_by_color, None),
):
    detect(images[0])
    seconds = cpu_seconds(partial(list, map(detect, images)))
    report(f"{name}, a frame", 1000 * seconds / len(images), "ms", target)


def commands(judge):
    return [row for seed in range(10) for row in published_trial(judge, PUBLISHED_VARIANTS)(seed)]


parse("the mug")  # loads spaCy
commands(ByImageText())  # fills the cache on disk
report(
    "1,320 commands, embeddings cached", cpu_seconds(lambda: commands(ByImageText())), "CPU s", 60
)
report("baseline: the same with no model", cpu_seconds(lambda: commands(by_color)), "CPU s")
finish()
