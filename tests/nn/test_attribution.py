"""Bottleneck attribution, against a closed form and a planted patch."""

import copy
from functools import partial

import numpy as np
import pytest
import torch
from scipy.optimize import minimize_scalar
from torch import nn

import infoxide as ix


@pytest.fixture(autouse=True)
def _seeded():
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        yield


def test_a_linear_model_under_squared_error_has_the_closed_form_optimum():
    model = nn.Sequential(nn.Identity(), nn.Linear(2, 1, bias=False))
    model[1].weight.data = torch.tensor([[1.0, 0.0]])
    reference = 5 + 2 * torch.tensor([[1.0, -1], [-1, 1]])
    x = torch.tensor([[8.0, 8.0]])  # 1.5 standard deviations from the mean
    nats = ix.nn.bottleneck_attribution(
        model, "0", x, reference, loss=nn.functional.mse_loss, beta=2, steps=200, samples=500
    )

    def kl(m):
        return ((1.5 * m) ** 2 + (1 - m) ** 2 - 1) / 2 - np.log(1 - m)

    best = minimize_scalar(lambda m: 4 * (1 - m) ** 2 * (1.5**2 + 1) + kl(m), bounds=(0, 1)).x
    np.testing.assert_allclose(nats[0], [kl(best), 0], atol=0.02)


def test_the_map_lies_on_a_planted_patch():
    images, classes = 0.5 * torch.randn(400, 1, 12, 12), torch.arange(400) % 2
    patches = torch.zeros(400, 12, 12, dtype=torch.bool)
    for patch, (top, left) in zip(patches, torch.randint(10, (400, 2)), strict=True):
        patch[top : top + 3, left : left + 3] = True
    images[:, 0] += patches * (3.0 * classes - 1.5)[:, None, None]
    layers = [nn.Conv2d(1, 4, 3, padding=1), nn.ReLU(inplace=True), nn.Conv2d(4, 4, 3, padding=1)]
    model = nn.Sequential(*layers, nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(4, 2))
    optimizer = torch.optim.Adam(model.parameters(), 0.02)
    for rows in torch.randint(400, (60, 32)):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images[rows]), classes[rows]).backward()
        optimizer.step()
    maps = ix.nn.bottleneck_attribution(model, "0", images[:8], images).sum(1)
    assert patches[:8].flatten(1).gather(1, maps.flatten(1).argmax(1, keepdim=True)).all()
    assert maps[patches[:8]].mean() > 10 * maps[~patches[:8]].mean()


class Recurrent(nn.Module):
    """Its layer gives a tuple, with the samples on the second axis."""

    def __init__(self):
        super().__init__()
        self.layer, self.head = nn.GRU(2, 3), nn.Sequential(nn.BatchNorm1d(3), nn.Linear(3, 2))

    def forward(self, series):
        return {"logits": 30 * self.head(self.layer(series.transpose(0, 1))[0][4])}


def test_a_recurrent_layer_and_the_model_is_left_as_it_was():
    model, x = Recurrent(), torch.randn(50, 10, 2)
    before, state = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    attribute = partial(ix.nn.bottleneck_attribution, model, loss=nn.functional.mse_loss)
    with torch.inference_mode():
        nats = attribute("layer", {"series": x[:3]}, {"series": x})
    assert nats.shape == (3, 10, 3)
    assert nats.sum((0, 2)).argmax() == 4
    torch.testing.assert_close(model.state_dict(), before)
    assert torch.equal(state, torch.get_rng_state())
    assert model.training
    assert not model.layer._forward_hooks
    assert all(each.grad is None for each in model.parameters())
    alone = attribute(model.layer, x[2:3], x, base=2)
    torch.testing.assert_close(alone[0] * np.log(2), nats[2])


def test_the_target_chooses_the_evidence():
    model = nn.Sequential(nn.Identity(), nn.Linear(30, 3, bias=False))
    model[1].weight.data = 3 * torch.eye(3, 30)
    x, reference = torch.full((2, 30), 2.0), torch.randn(200, 30)
    nats = ix.nn.bottleneck_attribution(model, "0", x, reference, target=torch.tensor([2, 0]))
    assert nats.argmax(1).tolist() == [2, 0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"reference": torch.ones(5, 5, 2)}, "must vary"),
        ({"x": torch.ones(1, 6, 2)}, "one size"),
        ({"target": torch.tensor([2])}, "from 0 to 1"),
        ({"target": torch.tensor([0, 1])}, "each of the 1 rows"),
        ({"layer": ["layer", "head"]}, "one submodule"),
    ],
)
def test_calls_that_make_no_sense(change, message):
    call = {"layer": "layer", "x": torch.ones(1, 5, 2), "reference": torch.randn(9, 5, 2)}
    with pytest.raises(ValueError, match=message):
        ix.nn.bottleneck_attribution(Recurrent(), **call | change)


@pytest.mark.parametrize("bad", [torch.nan, torch.inf])
def test_a_missing_input_is_an_error(bad):
    model = torch.nn.Sequential(torch.nn.Identity(), torch.nn.Linear(4, 2))
    x = torch.ones(2, 4)
    x[1, 2] = bad
    with pytest.raises(ValueError, match="row 1 of x gives NaN"):
        ix.nn.bottleneck_attribution(model, "0", x, torch.randn(50, 4))
