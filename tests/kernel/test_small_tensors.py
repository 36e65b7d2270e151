"""Small tensors that need no gradient are measured as arrays, and must not show it."""

import numpy as np
import pytest
import torch

import infoxide as ix

X, Y = np.random.default_rng(0).normal(size=(2, 40, 3))
CALLS = [
    (ix.wasserstein, (X, Y)),
    (ix.kernel.cka, (X, Y)),
    (ix.kernel.squared_loss_mutual_info, (X, Y)),
    (ix.matrix.correntropy_matrix, (X,)),
    (ix.matrix.conditional_divergence, (X, Y, Y, X)),
    (ix.matrix.von_neumann_divergence, (X.T @ X, Y.T @ Y)),
    (ix.matrix.logdet_divergence, (X.T @ X, Y.T @ Y)),
    (ix.matrix.frobenius_divergence, (X.T @ X, Y.T @ Y)),
]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(("measure", "arrays"), CALLS)
def test_the_value_is_that_with_gradients(measure, arrays, dtype):
    tensors = [torch.tensor(each, dtype=dtype, requires_grad=True) for each in arrays]
    learned, constant = measure(*tensors), measure(*[each.detach() for each in tensors])
    assert learned.requires_grad
    torch.testing.assert_close(constant, learned.detach())


def test_a_learned_option_keeps_its_gradient():
    width = torch.tensor(2.0, requires_grad=True)
    value = ix.kernel.cka(torch.tensor(X), torch.tensor(Y), kernel="gaussian", bandwidth=width)
    assert value.requires_grad


def test_a_short_batch_still_gives_zero():
    with pytest.warns(ix.EstimateWarning, match="too few rows"):
        assert ix.kernel.squared_loss_mutual_info(torch.tensor(X[:3]), torch.tensor(Y[:3])) == 0
