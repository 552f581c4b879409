"""Small layers that the other modules share."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn


def conv_unit(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> nn.Sequential:
    padding = (kernel - stride + 1) // 2
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False),
        nn.BatchNorm2d(outputs),
        nn.SiLU(),
    )


def depthwise(channels: int, down: int = 3, across: int = 3, bias: bool = True) -> nn.Conv2d:
    padding = (down // 2, across // 2)
    return nn.Conv2d(channels, channels, (down, across), 1, padding, groups=channels, bias=bias)


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


def zeroed(layer: nn.Module) -> nn.Module:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def cell_centres(like: Tensor) -> Tensor:
    """(row, column, 2): x and y of a map's cells, in cells from its corner."""
    y, x = (torch.arange(side, device=like.device) + 0.5 for side in like.shape[-2:])
    return torch.stack(torch.meshgrid(x, y, indexing="xy"), -1)


class ChannelLayerNorm(nn.LayerNorm):
    """LayerNorm over the channels of a (batch, channel, height, width) map."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)

    def folded(self) -> nn.Module:
        return _UnpermutedLayerNorm(self)


class _UnpermutedLayerNorm(nn.Module):
    """Slower to train, but a runtime need not copy the map into another layout and back."""

    def __init__(self, norm: nn.LayerNorm) -> None:
        super().__init__()
        self.weight, self.bias, self.eps = norm.weight, norm.bias, norm.eps

    def forward(self, x: Tensor) -> Tensor:
        centred = x - x.mean(1, keepdim=True)
        normed = centred * ((centred * centred).mean(1, keepdim=True) + self.eps).rsqrt()
        return normed * self.weight[:, None, None] + self.bias[:, None, None]


def map_norm(channels: int, layer_norm: bool) -> nn.Module:
    return ChannelLayerNorm(channels) if layer_norm else nn.BatchNorm2d(channels)


class CspStage(nn.Module):
    """C2f: half of the channels pass through the blocks, and every step's result is fused."""

    def __init__(self, inputs: int, outputs: int, blocks: Iterable[nn.Module]) -> None:
        super().__init__()
        self.split = conv_unit(inputs, outputs)
        self.blocks = nn.ModuleList(blocks)
        self.fuse = conv_unit((2 + len(self.blocks)) * outputs // 2, outputs)

    def forward(self, x: Tensor) -> Tensor:
        both = self.split(x)
        steps, half = [both], both[:, both.shape[1] // 2 :]
        for block in self.blocks:
            half = block(half)
            steps.append(half)
        return self.fuse(torch.cat(steps, 1))
