"""The signed error of the first stage's Laplace approximation, to order 1 / r."""

import numpy as np

from symgbic.engine.base import BLOCK, Array, inverse_root
from symgbic.engine.family.model import Model


def signed_correction(model: Model, theta: Array, hyper: Array) -> Array:
    """c with log(I / Î) = c / r + O(1 / r²), for θ̂ of shape (k, n) and one (α, β).

    This is the estimate of Chakrabarti and Ghosh's section 5, for any k.
    """
    block = max(32 * BLOCK // model.k**4, 1)
    parts = (theta[:, first : first + block] for first in range(0, theta.shape[1], block))
    return np.concatenate([_correction_of(model, part, hyper) for part in parts])


def _correction_of(model: Model, theta: Array, hyper: Array) -> Array:
    root = inverse_root(model.variance(theta))

    def whitened(tensor: Array) -> Array:
        """In coordinates where −A″ is the identity, so that no power of it overflows."""
        for _ in range(tensor.ndim - 1):
            tensor = np.einsum("a...n,abn->...bn", tensor, root)
        return tensor

    score = whitened(hyper[:-1, None] - hyper[-1] * model.mean(theta))
    third, fourth = (whitened(model.derivative(theta, order)) for order in (3, 4))
    skew = np.einsum("abbn->an", third)
    prior = (score * (score + skew)).sum(0) / 2 - hyper[-1] * model.k / 2
    shape = np.einsum("aabbn->n", fourth) + np.square(skew).sum(0)
    return np.asarray(prior + shape / 8 + np.square(third).sum((0, 1, 2)) / 12)
