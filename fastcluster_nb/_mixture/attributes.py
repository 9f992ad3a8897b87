"""Between the arrays that users give or see, and a `Mixture`."""

from typing import Any

import numpy as np

from .._base.arrays import as_floats
from .gaussians import (
    Form,
    Mixture,
    NotPositiveError,
    diagonals,
    times_transposes,
    transposed,
    whiteners_of_precisions,
)
from .maximisation import Estimate

_SINGLE = np.finfo(np.float32)


def check_mixing_weights(weights: Any, name: str, form: Form) -> np.ndarray:
    checked = as_floats(weights, name, (form.k,))
    # Loose enough for weights that were rounded to float32.
    if not (checked.min() >= 0 and abs(checked.sum() - 1) <= 1e-6):
        raise ValueError(
            f"{name} must be normalized: not negative, and summing to 1. The least is "
            f"{checked.min():g} and the sum is {checked.sum():.9g}."
        )
    return checked


def in_working_shape(arrays: Any, name: str, form: Form) -> np.ndarray:
    return as_floats(arrays, name, form.public_shape).reshape(form.working_shape)


def _factorise(precisions: np.ndarray, name: str) -> np.ndarray:
    try:
        return whiteners_of_precisions(precisions)
    except NotPositiveError as error:
        place = f"[{error.component}]" if len(precisions) > 1 else ""
        raise ValueError(f"{name}{place} is not positive definite.") from None


def check_precisions(given: Any, name: str, form: Form) -> np.ndarray:
    """Their whiteners."""
    precisions = in_working_shape(given, name, form)
    if form.has_matrices:
        scales = np.sqrt(np.abs(diagonals(precisions)))
        if (np.abs(precisions - precisions.mT) > 1e-4 * scales[:, None] * scales[..., None]).any():
            raise ValueError(f"{name} must be symmetric.")
    return _factorise(precisions, name)


def read_mixture(model: Any, form: Form) -> Mixture:
    """From the model's attributes, which users may have set themselves."""
    factors = in_working_shape(model.precisions_cholesky_, "precisions_cholesky_", form)
    whiteners = np.ascontiguousarray(transposed(factors))
    is_triangular = not (form.has_matrices and np.tril(factors, -1).any())
    if not (is_triangular and (diagonals(factors) > 0).all()):  # Any root of the precision serves.
        whiteners = _factorise(times_transposes(factors), "precisions_cholesky_")
    weights = as_floats(model.weights_, "weights_", (form.k,))
    if weights.min() < 0 or not weights.any():
        raise ValueError("weights_ must not be negative, or all zero.")
    return Mixture(weights, as_floats(model.means_, "means_", (form.k, form.d)), whiteners)


def public_attributes(estimate: Estimate, form: Form, dtype: np.dtype) -> dict[str, np.ndarray]:
    """In the data's type, unless that is float32 and cannot hold them."""
    mixture, factors = estimate.mixture, transposed(estimate.mixture.whiteners)
    matrices = {
        "covariances_": estimate.covariances,
        "precisions_": times_transposes(factors),
        "precisions_cholesky_": factors,
    }
    arrays = {name: array.reshape(form.public_shape) for name, array in matrices.items()}
    arrays |= {"weights_": mixture.weights, "means_": mixture.means}
    if dtype == np.float32 and max(np.abs(a).max() for a in arrays.values()) > 1 / _SINGLE.tiny:
        dtype = np.dtype(np.float64)
    return {name: np.array(array, dtype, order="C") for name, array in arrays.items()}
