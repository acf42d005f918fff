"""Training our detector on renders, and exporting it to ONNX. Needs torch.

The network sees the picture at half size. For each cell of a grid it says whether an object is
centred there, and whether a piece of furniture is, with the box and class of each. Kind and colour
are predicted apart, so that every red thing teaches it red.
"""

import io
import warnings
from pathlib import Path

import cv2
import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm, trange

from rsm.perception.neural import LABELS
from rsm.world.render import SIZE, Truth, sample_views
from rsm.world.sprites import FINISHES, OBJECTS, PAINTS

FIRST_HOUSE = 1_000_000  # results are reported on houses from 0, and tuned on those from 100,000
VIEWS = 3  # of each house
INPUT, PATCH, STRIDE = SIZE // 2, 64, 8  # pixels at half size
CENTRED, NEARBY = 0.75, 1.0  # strides from a centre within which a cell fires, and learns its box
BATCH, RATE = 48, 6e-3
WIDTHS = 16, 32, 32, 64, 64, 64  # channels of each convolution
STRIDES = 2, 2, 1, 2, 1, 1
DILATIONS = 1, 1, 1, 1, 1, 2
# The channels of each head: presence, box, then its classes.
OBJECT_HEAD, FURNITURE_HEAD = (1, 4, len(PAINTS), len(OBJECTS)), (1, 4, len(FINISHES))


def network() -> nn.Sequential:
    layers: list[nn.Module] = []
    width = 3
    for out, stride, dilation in zip(WIDTHS, STRIDES, DILATIONS, strict=True):
        conv = nn.Conv2d(width, out, 3, stride, dilation, dilation, bias=False)
        layers += [conv, nn.BatchNorm2d(out), nn.ReLU(inplace=True)]
        width = out
    return nn.Sequential(*layers, nn.Conv2d(width, sum(OBJECT_HEAD + FURNITURE_HEAD), 1))


def train(path: Path, houses: int, steps: int, seed: int) -> None:
    """Render `houses` generated houses, train on patches of them, and write the model."""
    torch.manual_seed(seed)
    images, targets = _patches(houses, np.random.default_rng(seed))
    net = network().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = torch.optim.AdamW(net.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, RATE, total_steps=steps)
    for _ in (progress := trange(steps, desc="training", unit="step", mininterval=2)):
        batch = torch.randint(len(images), (BATCH,))
        loss = _loss(net(images[batch].permute(0, 3, 1, 2) / 255), targets[batch])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        progress.set_postfix(loss=f"{loss.item():.3f}", refresh=False)
    _export(net, path)


def _patches(houses: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """A patch around each piece of furniture in view, and one from anywhere near the middle."""
    images, targets = [], []
    for house in tqdm(range(houses), desc="rendering", unit="house", mininterval=2):
        for image, truth in sample_views(FIRST_HOUSE + house, VIEWS):
            small = cv2.resize(image, (INPUT, INPUT), interpolation=cv2.INTER_AREA)
            pieces = [np.array(box.centre) / 2 for box in truth.values() if box.label in FINISHES]
            centres = [centre + rng.uniform(-14, 14, 2) for centre in pieces]
            for centre in [*centres, rng.normal(INPUT / 2, INPUT / 6, 2)]:
                x, y = (centre - PATCH / 2).clip(0, INPUT - PATCH).astype(int)
                images.append(small[y : y + PATCH, x : x + PATCH].copy())
                targets.append(_target(truth, x, y))
    return torch.from_numpy(np.stack(images)), torch.from_numpy(np.stack(targets))


def _target(truth: Truth, left: int, top: int) -> NDArray[np.float32]:
    """For each head and cell: the distance to the nearest centre, that thing's box, its class."""
    ys, xs = np.indices((PATCH // STRIDE,) * 2) + 0.5
    target = np.full((2, *xs.shape, 6), np.inf, np.float32)
    for label, bounds, _ in truth.values():
        x0, y0, x1, y1 = (np.array(bounds) / 2 - (left, top, left, top)) / STRIDE
        dx, dy = (x0 + x1) / 2 - xs, (y0 + y1) / 2 - ys
        distance = np.maximum(abs(dx), abs(dy))
        rest = np.log(x1 - x0), np.log(y1 - y0), LABELS.index(label)
        values = np.stack(np.broadcast_arrays(distance, dx, dy, *rest), axis=2)
        head = target[int(label in FINISHES)]
        nearer = values[..., 0] < head[..., 0]
        head[nearer] = values[nearer]
    return target


def _loss(output: Tensor, target: Tensor) -> Tensor:
    heads = output.permute(0, 2, 3, 1).split([sum(OBJECT_HEAD), sum(FURNITURE_HEAD)], dim=3)
    loss = output.new_zeros(())
    for index, sizes in enumerate((OBJECT_HEAD, FURNITURE_HEAD)):
        head, wanted = heads[index], target[:, index]
        centred = (wanted[..., 0] <= CENTRED).float()
        nearby = wanted[..., 0] <= NEARBY
        loss = loss + 20 * functional.binary_cross_entropy_with_logits(head[..., 0], centred)
        if nearby.any():
            _, box, *logits = head[nearby].split(sizes, dim=1)
            label = wanted[nearby][:, 5].long()
            loss = loss + 4 * functional.smooth_l1_loss(box, wanted[nearby][:, 1:5], beta=0.1)
            classes = [label // len(OBJECTS), label % len(OBJECTS)]
            if sizes is FURNITURE_HEAD:
                classes = [label - len(PAINTS) * len(OBJECTS)]
            loss = loss + sum(map(functional.cross_entropy, logits, classes))
    return loss


class _Decoded(nn.Module):
    """The network with the output that `OnnxDetector` expects."""

    def __init__(self, net: nn.Module) -> None:
        super().__init__()
        self.net = net
        ys, xs = np.indices((INPUT // STRIDE,) * 2) + 0.5
        middles = np.stack([xs, ys]).reshape(1, 2, -1)
        self.grid = torch.tensor(middles, dtype=torch.float32)

    def forward(self, image: Tensor) -> Tensor:
        parts = self.net(image).flatten(2).split(OBJECT_HEAD + FURNITURE_HEAD, dim=1)
        present, box, colors, kinds, stands, extent, pieces = parts
        kinds = present.sigmoid() * kinds.softmax(1)
        objects = torch.cat([color * kinds for color in colors.softmax(1).split(1, dim=1)], 1)
        furniture = stands.sigmoid() * pieces.softmax(1)
        first = torch.cat([self._box(box), objects, furniture * 0], 1)
        second = torch.cat([self._box(extent), objects * 0, furniture], 1)
        return torch.cat([first, second], 2)

    def _box(self, raw: Tensor) -> Tensor:
        return torch.cat([raw[:, :2] + self.grid, raw[:, 2:].exp()], 1) * STRIDE


def _export(net: nn.Module, path: Path) -> None:
    file, example = io.BytesIO(), torch.zeros(1, 3, INPUT, INPUT)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        # The newer exporter would need onnxscript.
        torch.onnx.export(_Decoded(net).eval(), (example,), file, opset_version=12, dynamo=False)  # type: ignore[arg-type]
    model = onnx.load_model_from_string(file.getvalue())
    onnx.helper.set_model_props(model, {"names": repr(dict(enumerate(LABELS)))})
    path.write_bytes(model.SerializeToString())
