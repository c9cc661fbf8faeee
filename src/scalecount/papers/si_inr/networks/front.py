"""From a backbone to features of a chosen width at stride 8."""

from torch import Tensor, nn

from scalecount.networks.backbones import channels_of, enlarged, make_backbone, run_stages
from scalecount.networks.layers.blocks import conv_bn_relu
from scalecount.networks.network import Edit


class Front(nn.Module):
    """The backbone up to `stride` 8 or 16. A VGG at the papers' width of 512 needs no adapter."""

    def __init__(self, backbone: str, pretrained: bool, width: int, stride: int = 16) -> None:
        super().__init__()
        self.stages = make_backbone(backbone, pretrained, (4, 8, 16)[: 2 if stride == 8 else 3])
        channels, self._stride = channels_of(self.stages)[-1], stride
        self.adapter = nn.Identity() if channels == width else conv_bn_relu(channels, width, 1)

    def forward(self, images: Tensor, edit: Edit) -> Tensor:
        features: Tensor = self.adapter(run_stages(self.stages, images, edit)[-1])
        return features if self._stride == 8 else enlarged(features)
