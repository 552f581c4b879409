"""Writes RT-DETR-R18, as Transformers has it, untrained. Usage: rt_detr.py FILE.onnx"""

import os
import sys

os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")

import torch
from transformers import RTDetrConfig, RTDetrForObjectDetection, RTDetrResNetConfig
from transformers.models.rt_detr.modeling_rt_detr import RTDetrRepVggBlock

SIDE_PX = 800


class Answers(RTDetrForObjectDetection):
    def forward(self, pixels):
        output = super().forward(pixels)
        return output.pred_boxes, output.logits.sigmoid()


def main() -> None:
    backbone = RTDetrResNetConfig(
        layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512], out_indices=[2, 3, 4]
    )
    config = RTDetrConfig(
        backbone_config=backbone,
        encoder_in_channels=[128, 256, 512],
        hidden_expansion=0.5,
        decoder_layers=3,
        num_labels=2,
    )
    # Its authors fold the 1 x 1 branch into the 3 x 3 one for flight.
    RTDetrRepVggBlock.forward = lambda block, x: block.activation(block.conv1(x))
    model = Answers(config).eval()
    print(f"{sum(one.numel() for one in model.parameters()) / 1e6:.1f} M parameters")
    torch.onnx.export(
        model, (torch.zeros(1, 3, SIDE_PX, SIDE_PX),), sys.argv[1], opset_version=18, dynamo=False
    )


if __name__ == "__main__":
    main()
