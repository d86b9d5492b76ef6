import pytest
import torch

from insulator_yolo.nn.fpa import FPA, anomaly_score
from insulator_yolo.nn.padding import LETTERBOX_GREY, content_window


def test_equations_1_to_4_on_worked_values():
    fpa = FPA(4).eval()
    for weight in (fpa.encoder.conv.weight, fpa.gate[0].weight, fpa.gate[2].weight):
        torch.nn.init.constant_(weight, 0.5)
    fpa.gate[0].bias.data.zero_(), fpa.gate[2].bias.data.zero_()
    fpa.decoder.conv.weight.data = torch.tensor([1.0, 2, 3, 4]).view(4, 1, 1, 1)
    codes, x = [], torch.tensor([0.5, 1.0]).expand(1, 4, 1, 2)
    output = fpa(x, codes)
    # Z = SiLU(1), SiLU(2). A = sigmoid(0.25 * mean Z) = 0.57727. F+ = F + 0.1 * weight * Z * A.
    assert codes[0].flatten().tolist() == pytest.approx([0.73106, 1.76159], abs=1e-4)
    assert output[0, 0, 0].tolist() == pytest.approx([0.54220, 1.10169], abs=1e-4)
    assert output[0, 3, 0].tolist() == pytest.approx([0.66881, 1.40677], abs=1e-4)


def test_the_ratio_and_alpha_are_arguments():
    assert (FPA(128).encoder.conv.out_channels, FPA(128).gate[0].out_channels) == (32, 8)
    fpa = FPA(128, ratio=0.5, alpha=0.25)
    assert (fpa.encoder.conv.out_channels, fpa.alpha.item()) == (64, 0.25)


def test_equation_9_on_worked_values():
    first = torch.tensor([[1.0, -1], [3, 5]]).view(1, 1, 2, 2)  # variance 5, mean size 2.5
    second = torch.ones(1, 3, 1, 1)  # no variance
    assert anomaly_score([first, second], torch.zeros(1, 3, 8, 8)).item() == pytest.approx(12.5 / 2)


def test_codes_over_padding_do_not_count():
    images, code = torch.full((1, 3, 16, 8), LETTERBOX_GREY), torch.full((1, 1, 4, 2), 99.0)
    images[:, :, 4:12] = 0
    code[0, 0, 1:3] = torch.tensor([[1.0, -1], [3, 5]])
    assert anomaly_score([code], images).item() == pytest.approx(12.5)
    assert content_window(images[0]) == (slice(4, 12), slice(0, 8))


def test_an_all_grey_picture_scores_zero():
    images = torch.full((1, 3, 8, 8), LETTERBOX_GREY)
    assert anomaly_score([torch.randn(1, 4, 2, 2)], images).item() == 0
    assert content_window(images[0]) is None
