import pytest
import torch

from insulator_yolo.nn.mfca import CRC, FEM, MFCA, SCAM


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def test_fem_adds_its_branches_at_the_given_scale():
    fem, x = FEM(32, scale=0.1).eval(), torch.randn(1, 32, 9, 9)
    increment = fem(x) - x
    fem.scale = 0.2
    assert increment.abs().max() > 1e-3
    torch.testing.assert_close(fem(x) - x, 2 * increment)


@pytest.mark.parametrize("dilation", [3, 5, 7])
def test_fem_sees_as_far_as_its_dilation(dilation):
    x = torch.randn(1, 16, 21, 21, requires_grad=True)
    FEM(16, dilation=dilation).eval()(x)[0, :, 10, 10].sum().backward()
    assert x.grad.abs().sum((0, 1, 2)).nonzero().max() == 10 + dilation + 1


@pytest.mark.parametrize("linear", [False, True])
def test_fems_fourth_branch_is_linear_only_where_the_yaml_says_so(linear):
    fem, x = FEM(16, linear=linear).eval(), torch.randn(1, 16, 5, 5)
    seen = []
    fem.project.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].chunk(4, 1)))
    fem(x), fem(-x)
    assert torch.allclose(seen[0][3], -seen[1][3], atol=1e-6) == linear
    torch.testing.assert_close(
        seen[0][0], fem.local(torch.nn.functional.silu(fem.reduce.bn(fem.reduce.conv(x)))[:, :8])
    )


def test_crc_starts_as_concatenation_and_keeps_a_mean_weight_of_one():
    crc, maps = CRC([1, 2]), [torch.ones(1, 1, 1, 1), torch.full((1, 2, 1, 1), 10.0)]
    assert crc(maps).flatten().tolist() == [1, 10, 10]
    crc.weight.data = torch.tensor([1.0, -2.0, 3.0])
    assert crc(maps).flatten().tolist() == [0.5, -10, 15]


def test_scam_equals_the_form_with_a_full_value_map():
    scam, x = SCAM(48), torch.randn(2, 48, 5, 7)
    torch.nn.init.normal_(scam.project.weight)
    value = scam.value(x)
    maps = [(pool.softmax(1)[..., None, None] * value).sum(1) for pool in (x.amax((2, 3)), x.mean((2, 3)))]
    attention = scam.query_key(x).flatten(2).softmax(2).view(2, 1, 5, 7)
    context = scam.project((attention * value).sum((2, 3), keepdim=True))
    torch.testing.assert_close(scam(x), x + context * scam.gate(torch.stack(maps, 1)).sigmoid())


def test_a_fresh_mfca_is_close_to_concat():
    maps = [torch.randn(2, c, 8, 8) for c in (64, 128, 128)]
    assert (MFCA([64, 128, 128])(maps) - torch.cat(maps, 1)).std() < 0.05
