"""Any object detector of the Hugging Face hub, as it comes: a picture in, labelled boxes out."""

import json
import re
from pathlib import Path
from typing import Any

from rsm.errors import Unavailable
from rsm.models import loading, quicken
from rsm.world.box import Box, Picture, best_first

__all__ = ["Pretrained"]

DETR = "facebook/detr-resnet-50"
DETR_SIDES = range(300, 801)  # with such a shorter side, DETR reads a picture well as it is
# DETR's weights are named for timm's ResNet. These are their names in transformers' own.
RENAMED: dict[str, Any] = {
    r"conv_encoder\.model\.conv1": "model.embedder.embedder.convolution",
    r"conv_encoder\.model\.bn1": "model.embedder.embedder.normalization",
    r"conv_encoder\.model\.layer(\d)": lambda m: f"model.encoder.stages.{int(m[1]) - 1}.layers",
    r"downsample\.0": "shortcut.convolution",
    r"downsample\.1": "shortcut.normalization",
    r"\.conv(\d)": lambda m: f".layer.{int(m[1]) - 1}.convolution",
    r"\.bn(\d)": lambda m: f".layer.{int(m[1]) - 1}.normalization",
    r"out_proj": "o_proj",
    r"\.(fc\d)": r".mlp.\1",
}
STAGES = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}  # blocks (He et al., 2016)


class Pretrained:
    """A detector with a fixed list of labels, by its name on the hub or its folder.

    Calling it on an RGB picture gives the boxes that score at least `min_score`, best first, in the
    picture's pixels. Duplicates are kept. With `resize`, the picture is first scaled as the model's
    authors ask, which for DETR is to 800 pixels; without, it is read as it is, which is quicker.
    With `None`, only `DETR` reads it as it is, and only if its shorter side is 300 to 800 pixels.
    A model with an input of one fixed size, such as RT-DETR, always has the picture scaled.
    """

    def __init__(
        self, model: str = DETR, min_score: float = 0.25, resize: bool | None = True
    ) -> None:
        self.name, self.min_score, self.resize = model, min_score, resize
        self._net, self._processor = _load(model)
        self.labels: tuple[str, ...] = tuple(self._net.config.id2label.values())

    def __call__(self, picture: Picture) -> list[Box]:
        import torch

        height, width = picture.shape[:2]
        resize = self.resize or not self._processor.size.get("shortest_edge")
        if self.resize is None:
            resize = self.name != DETR or min(height, width) not in DETR_SIDES
        inputs = self._processor(
            picture, do_resize=resize, input_data_format="channels_last", return_tensors="pt"
        )
        pixels = inputs["pixel_values"].contiguous(memory_format=torch.channels_last)
        with torch.inference_mode():
            (found,) = self._processor.post_process_object_detection(
                self._net(pixels), threshold=self.min_score, target_sizes=[(height, width)]
            )
        labels = [self._net.config.id2label[index] for index in found["labels"].tolist()]
        corners = found["boxes"].numpy().clip(0, (width, height, width, height)).tolist()
        return best_first(map(Box, labels, map(tuple, corners), found["scores"].tolist()))


def _load(name: str) -> tuple[Any, Any]:
    """The network, and what prepares pictures for it."""
    import torch
    from transformers import AutoImageProcessor, AutoModelForObjectDetection

    try:
        with loading(name) as folder:
            config = json.loads(Path(folder, "config.json").read_bytes())
            if _wants_timm(config):
                net = _detr_without_timm(Path(folder), config)
            else:
                net = AutoModelForObjectDetection.from_pretrained(folder)
            processor = AutoImageProcessor.from_pretrained(folder, backend="pil")
    except ImportError as error:
        needed = re.search(r"requires the (\w+) library", str(error))  # as transformers words it
        package = needed[1].lower() if needed else error.name
        raise Unavailable(f"{name} needs {package}. Install with: pip install {package}") from error
    return net.eval().to(memory_format=torch.channels_last), processor


def _wants_timm(config: dict[str, Any]) -> bool:
    plain = config.get("backbone") in STAGES and not config.get("dilation")
    return config["model_type"] == "detr" and config.get("use_timm_backbone", True) and plain


def _detr_without_timm(folder: Path, config: dict[str, Any]) -> Any:
    """The same network and weights. timm would bring torchvision, for nothing but a ResNet."""
    import torch
    from safetensors.torch import load_file
    from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

    weights = load_file(folder / "model.safetensors")
    weights = {key: value for key, value in weights.items() if "num_batches" not in key}
    for old, new in RENAMED.items():
        weights = {re.sub(old, new, key): value for key, value in weights.items()}
    stages: dict[str, Any] = {"depths": STAGES[config["backbone"]], "out_features": ["stage4"]}
    backbone = ResNetConfig(**stages)
    rest = {key: value for key, value in config.items() if "backbone" not in key}
    with torch.device("meta"):  # no time is spent on random weights
        net = DetrForObjectDetection(DetrConfig(backbone_config=backbone, **rest))
    net.load_state_dict(weights, assign=True)
    layers: list[Any] = [part for part in net.modules() if hasattr(part, "convolution")]
    for layer in layers:
        # Merging a frozen batch normalisation into the convolution before it saves a pass.
        conv, norm = layer.convolution, layer.normalization
        frozen = norm.running_mean, norm.running_var, 1e-5, norm.weight, norm.bias
        conv.weight, conv.bias = torch.nn.utils.fuse_conv_bn_weights(conv.weight, None, *frozen)
        layer.normalization = torch.nn.Identity()
    quicken(net.model)  # the heads keep full precision, since bfloat16 would move a box by pixels
    return net
