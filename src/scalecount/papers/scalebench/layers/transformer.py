"""The parts of a transformer that CLTR and PET share. Tokens are (N, count, width)."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

HEAD_WIDTH = 32
WAVELENGTHS = 32, 512
"""The shortest and the longest of a position's code, in pixels."""


def position_code(places: Tensor, width: int) -> Tensor:
    """(..., width) sines and cosines of (..., 2) places. Every head gets all the wavelengths."""
    shortest, longest = map(math.log2, WAVELENGTHS)
    count, heads = width // 4, width // HEAD_WIDTH
    lengths = 2 ** torch.linspace(shortest, longest, count, device=places.device)
    lengths = lengths.view(-1, heads).T[:, None]
    angles = 2 * math.pi * places.float()[..., None, :, None] / lengths
    return torch.cat([angles.sin(), angles.cos()], dim=-1).flatten(-3)


def in_heads(tokens: Tensor) -> Tensor:
    """(N, heads, count, HEAD_WIDTH)."""
    return tokens.unflatten(2, (-1, HEAD_WIDTH)).transpose(1, 2)


def attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """From what is split `in_heads`, back to tokens."""
    return F.scaled_dot_product_attention(queries, keys, values).transpose(1, 2).flatten(2)


def perceptron(width: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(width, hidden), nn.ReLU(inplace=True), nn.Linear(hidden, outputs)
    )


class Attention(nn.Module):
    """Tokens attend to a memory, which may be themselves. Then the residual is normalised."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))
        self.norm = nn.LayerNorm(width)

    def forward(self, x: Tensor, code: Tensor, memory: Tensor, memory_code: Tensor) -> Tensor:
        parts = self.query(x + code), self.key(memory + memory_code), self.value(memory)
        normalised: Tensor = self.norm(x + self.out(attend(*map(in_heads, parts))))
        return normalised


class FeedForward(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.layers, self.norm = perceptron(width, hidden, width), nn.LayerNorm(width)

    def forward(self, x: Tensor) -> Tensor:
        normalised: Tensor = self.norm(x + self.layers(x))
        return normalised


class EncoderLayer(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.attention, self.feed_forward = Attention(width), FeedForward(width, hidden)

    def forward(self, x: Tensor, code: Tensor) -> Tensor:
        encoded: Tensor = self.feed_forward(self.attention(x, code, x, code))
        return encoded
