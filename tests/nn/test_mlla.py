from itertools import product

import torch
from hypothesis import given
from hypothesis import strategies as st

from insulator_yolo.nn import mlla
from insulator_yolo.nn.mlla import MLLA


def influences(layer, row, column):
    """The 4x4 windows of a 3 by 3 grid on which one window's output depends."""
    layer.stem = torch.nn.Identity()
    x = torch.randn(1, 8, 12, 12, requires_grad=True)
    layer(x)[0, 0, 4 * row, 4 * column].backward()
    return {tuple(at) for at in x.grad.abs().view(8, 3, 4, 3, 4).sum((0, 2, 4)).nonzero().tolist()}


def test_attention_follows_the_serpentine_round_each_turn():
    layer = MLLA(8, window=4)
    assert influences(layer, 1, 2) == {(0, 2), (1, 2), (1, 1)}
    assert influences(layer, 2, 0) == {(1, 0), (2, 0), (2, 1)}
    assert influences(layer, 0, 0) == {(0, 0), (0, 1)}


def test_raster_order_gives_another_result(monkeypatch):
    layer, x = MLLA(8, window=4).eval(), torch.randn(1, 8, 12, 12)
    serpentine, scan = layer(x), mlla.serpentine_neighbours
    monkeypatch.setattr(mlla, "serpentine_neighbours", lambda rows, columns, device: scan(1, rows * columns, device))
    assert (layer(x) - serpentine).abs().max() > 1e-4


@given(st.integers(1, 11), st.integers(1, 11), st.integers(1, 5), st.sampled_from([8, 128]))
def test_it_equals_plain_attention_over_real_cells_only(h, w, size, c):
    torch.manual_seed(0)
    layer, x = MLLA(c, size).eval(), torch.randn(2, c, h, w)
    columns = -(-w // size)
    cells = [(y // size, x // size) for y, x in product(range(h), range(w))]
    step = torch.tensor([r * columns + (columns - 1 - k if r % 2 else k) for r, k in cells])
    tokens = layer.stem(x).flatten(2).transpose(1, 2)
    q, k, v = (f(tokens).unflatten(2, (layer.heads, -1)).transpose(1, 2) for f in (layer.query, layer.key, layer.value))
    attended = torch.nn.functional.scaled_dot_product_attention(q, k, v, (step[:, None] - step).abs() <= 1)
    expected = layer.norm(x.flatten(2).transpose(1, 2) + layer.project(attended.transpose(1, 2).flatten(2)))
    torch.testing.assert_close(layer(x).flatten(2).transpose(1, 2), expected, atol=1e-4, rtol=0)
