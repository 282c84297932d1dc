"""The field's models with random weights, in their own architectures and saved as their makers save them."""

import io
import json
import re
import tarfile
import warnings

import numpy as np
import onnx
import timm
import torch
from torch import nn

import panthoot_export.importers.ultralytics  # noqa: F401  (imports it with its side effects undone)
from panthoot_core.engines.parity import reference_input


def _enliven(network, pictures, scorers=(), mean=-4.5):
    """Fresh batch norms let the signal die out, and any export would then agree with its source.

    The layers in `scorers` are rescaled, so that a few of their guesses are confident.
    """

    def rescale(layer, _, logits):
        layer.weight.data *= (gain := (1.5 - mean) / (logits - logits.mean()).max())
        layer.bias.data = (layer.bias - logits.mean()) * gain + mean

    for norm in (each for each in network.modules() if isinstance(each, nn.BatchNorm2d)):
        norm.momentum = 1.0
        nn.init.constant_(norm.weight, 0.3)
        nn.init.constant_(norm.bias, 1.0)  # where SiLU is nearly straight, so that no single spot explodes
        norm.train()
    for layer in scorers:
        nn.init.normal_(layer.weight)
    hooks = [layer.register_forward_hook(rescale) for layer in scorers]
    with torch.no_grad():
        network(pictures)
    for hook in hooks:
        hook.remove()
    return network.eval()


def _pictures(photo, size):
    pixels = np.stack([np.asarray(photo.resize(size)), reference_input(size)[0]])
    return torch.from_numpy(pixels).float().permute(0, 3, 1, 2)


def ultralytics_file(path, architecture, side, photo, names=("animal", "person", "vehicle")):
    from ultralytics.nn import tasks

    torch.manual_seed(0)
    kind = tasks.RTDETRDetectionModel if "rtdetr" in architecture else tasks.DetectionModel
    network = kind(f"{architecture}.yaml", nc=len(names), verbose=False).eval()
    network.names = dict(enumerate(names))
    head = network.model[-1]
    scorers = head.dec_score_head if "rtdetr" in architecture else [each[-1] for each in head.cv3]
    size = side, side if "rtdetr" in architecture else -(-side * 3 // 128) * 32
    _enliven(network, _pictures(photo, size) / 255, scorers, -3.5 if side < 640 else -5.0)
    torch.save({"model": network.half(), "ema": None, "train_args": {"imgsz": side, "task": "detect"}}, path)
    return path


def chimpufe_detector(path, photo):
    """Gives the network too."""
    from yolox.config import YoloxX

    torch.manual_seed(0)
    config = YoloxX()
    config.num_classes = 1
    network = config.get_model().eval()
    _enliven(network, _pictures(photo, (480, 288)).flip(1), [*network.head.obj_preds, *network.head.cls_preds], -1.0)
    torch.save({"model": network.state_dict()}, path)
    return network


def chimpufe_embedder():
    """A network, and its weights as DINOv2's training saves a teacher's with `block_chunks=4`."""
    torch.manual_seed(0)
    network = timm.create_model("vit_base_patch14_dinov2", img_size=224, init_values=0.3).eval()
    teacher = {
        "backbone." + re.sub(r"^blocks\.(\d+)", lambda found: f"blocks.{int(found[1]) // 3}.{found[1]}", key): tensor
        for key, tensor in network.state_dict().items()
    }
    assert teacher["backbone.pos_embed"].shape == (1, 257, 768)
    assert "backbone.blocks.3.11.ls2.gamma" in teacher
    return network, teacher | {"backbone.mask_token": torch.zeros(1, 768), "dino_head.mlp.0.bias": torch.zeros(2048)}


class _AsFromKeras(nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, light):
        features = self.network.forward_features(light.permute(0, 3, 1, 2) * 2 - 1).mean(dim=(2, 3))
        return self.network.classifier(features.reshape(features.shape[0], -1))  # a reshape by a computed shape


def speciesnet_archive(path, labels, photo, architecture="tf_efficientnetv2_m", **info):
    """A module that onnx2torch converted, pickled whole. Gives the network too."""
    import onnx2torch

    torch.manual_seed(0)
    network = timm.create_model(architecture, num_classes=len(labels), pad_type="").eval()
    network = _enliven(_AsFromKeras(network), _pictures(photo, (480, 480)).permute(0, 2, 3, 1) / 255)
    for name, bias in network.named_parameters():
        if name.endswith("bias"):  # equal tensors would be saved once, which real weights never are
            bias.data += torch.randn_like(bias) / 100
    with warnings.catch_warnings(action="ignore"):
        example, axes = (torch.zeros(1, 480, 480, 3),), {"light": {0: "batch"}}
        torch.onnx.export(
            network,
            example,
            graph := io.BytesIO(),
            input_names=["light"],
            dynamic_axes=axes,
            opset_version=13,
            dynamo=False,
        )
    torch.save(onnx2torch.convert(onnx.load_from_string(graph.getvalue())), pickled := io.BytesIO())
    names = {"classifier": "always_crop.pt", "classifier_labels": "always_crop.labels.txt"}
    files = {
        "info.json": json.dumps({"version": "4.0.2a", "type": "always_crop", **names} | info).encode(),
        names["classifier"]: pickled.getvalue(),
        names["classifier_labels"]: "".join(f"{label}\n" for label in labels).encode(),
    }
    with tarfile.open(path, "w:gz", compresslevel=0) as archive:
        for name, content in files.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return network
