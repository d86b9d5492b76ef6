import math

import torch

from insulator_yolo.nn.anchor_head import AnchorDetect


def test_boxes_and_scores_on_worked_values():
    head = AnchorDetect([8, 8], 2, [[10, 20, 30, 40], [50, 60, 70, 80]]).eval()
    head.stride = torch.tensor([8.0, 16.0])
    head.output.weight.data.zero_()
    bias = head.bias.data.view(2, 7, 2)  # level, output, anchor
    bias[0, 2, 1], bias[0, 4, 1], bias[0, 6, 1] = math.log(3), 1, -1
    y = head([torch.rand(1, 8, 1, 2), torch.rand(1, 8, 1, 1)])[0][0].T
    expected = [[4, 4, 10, 20], [12, 4, 10, 20], [19, 4, 60, 40], [27, 4, 60, 40], [8, 8, 50, 60], [8, 8, 70, 80]]
    torch.testing.assert_close(y[:, :4], torch.tensor(expected).float())
    torch.testing.assert_close(y[2, 4:], torch.tensor([1.0, 0.0]).sigmoid())


def test_levels_share_convolutions_but_not_norms():
    head = AnchorDetect([128] * 3, 3, [[1, 1, 2, 2, 3, 3]] * 3)
    assert [m.out_channels for m in head.modules() if isinstance(m, torch.nn.Conv2d)] == [128, 128, 3 * (3 + 5)]
    assert len(head.norms) == 3
