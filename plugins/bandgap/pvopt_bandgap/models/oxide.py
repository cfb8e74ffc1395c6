"""A Gaussian process over the sites of oxide double perovskites.

Each site has three kernels between its pairs of elements, none of which depends on their order: a
constant, one that adds the two elements' effects, and one on the lower and higher of each property
(a band edge is set by one element of the two). The covariance is a weighted sum of the nine
products of an A-site and a B-site kernel. The noise depends on the elements too.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

import pvopt_core as pv
from pvopt_bandgap.features.sites import SITES
from pvopt_bandgap.models.stored import StoredArrays

MAX_ROWS = 4000
PROPERTIES = 10
_PRIOR_VARIANCE = 4.0
_ITERATIONS = 30
_NOISE_STEP = 0.3


class Parameters(NamedTuple):
    """The hyperparameters, as logarithms. The first axis of the first three is the site."""

    additive: pv.Floats
    """Inverse length scales, by property."""
    joint: pv.Floats
    """Inverse length scales, by the lower and then the higher of each property."""
    noise_slopes: pv.Floats
    weights: pv.Floats
    """Shape (3, 3): an A-site kernel by a B-site kernel."""
    noise: pv.Floats

    @classmethod
    def prior(cls) -> "Parameters":
        """The centre of the prior, where the search starts."""
        lengths = (np.full((2, size), -1.5) for size in (PROPERTIES, 2 * PROPERTIES))
        return cls._make(
            [*lengths, np.zeros((2, PROPERTIES)), np.full((3, 3), -2.0), -5 * np.ones(1)]
        )

    @classmethod
    def of(cls, vector: pv.Floats) -> "Parameters":
        """The inverse of `flat`."""
        prior = cls.prior()
        parts = np.split(vector, np.cumsum([weights.size for weights in prior])[:-1])
        return cls._make(
            part.reshape(weights.shape) for part, weights in zip(parts, prior, strict=True)
        )

    def flat(self) -> pv.Floats:
        """All of them as one vector."""
        return np.concatenate([item.ravel() for item in self])


class Site:
    """One site of some rows, reduced to its distinct elements and its distinct pairs of them."""

    def __init__(self, pairs: pv.Floats) -> None:
        self.elements, members = np.unique(
            pairs.reshape(-1, PROPERTIES), axis=0, return_inverse=True
        )
        members, pair_of_row = np.unique(members.reshape(-1, 2), axis=0, return_inverse=True)
        self.pair_of_row = pair_of_row.ravel()
        self.occupancy = np.eye(len(self.elements))[members].mean(axis=1)
        self.extremes = np.sort(self.elements[members], axis=1).reshape(len(members), -1)
        self.row_sums = pairs.sum(axis=1)

    def kernels(self, other: "Site", additive: pv.Floats, joint: pv.Floats) -> pv.Floats:
        """The three kernels, shape (3, these pairs, the other's pairs)."""
        by_element = _matern(self.elements, other.elements, additive)
        by_pair = _matern(self.extremes, other.extremes, joint)
        added = self.occupancy @ by_element @ other.occupancy.T
        return np.stack([np.ones_like(added), added, by_pair])

    def sum_by_pair(self, matrix: pv.Floats) -> pv.Floats:
        """Collapse the symmetric part of a (rows, rows) matrix to (pairs, pairs)."""
        rows = np.arange(len(matrix))
        membership = sparse.csr_array((np.ones(len(rows)), (self.pair_of_row, rows)))
        sums = membership @ (membership @ matrix).T
        return (sums + sums.T) / 2


def _distances(left: pv.Floats, right: pv.Floats, log_scales: pv.Floats) -> pv.Floats:
    """Scaled distances, times the √3 of the Matérn 3/2 kernel."""
    u, v = left * np.exp(log_scales), right * np.exp(log_scales)
    squared = (u**2).sum(axis=1)[:, None] + (v**2).sum(axis=1) - 2 * u @ v.T
    return np.sqrt(3 * np.maximum(squared, 0))


def _matern(left: pv.Floats, right: pv.Floats, log_scales: pv.Floats) -> pv.Floats:
    distance = _distances(left, right, log_scales)
    return (1 + distance) * np.exp(-distance)


def _matern_gradient(points: pv.Floats, log_scales: pv.Floats, by_kernel: pv.Floats) -> pv.Floats:
    """Carry a symmetric derivative by the kernel's entries back to its log scales."""
    slope = -3 * by_kernel * np.exp(-_distances(points, points, log_scales))
    u = points * np.exp(log_scales)
    return 2 * (slope.sum(axis=1) @ u**2 - (u * (slope @ u)).sum(axis=0))


class Covariance:
    """The prior covariance of two sets of rows, with the factors that its gradient needs."""

    def __init__(self, left: list[Site], right: list[Site], parameters: Parameters) -> None:
        self.kernels = [
            left[site].kernels(right[site], parameters.additive[site], parameters.joint[site])
            for site in (0, 1)
        ]
        mixed = np.tensordot(np.exp(parameters.weights), self.kernels[1], 1)
        self.a_factors, self.b_factors = (
            kernels.take(right[site].pair_of_row, 2).take(left[site].pair_of_row, 1)
            for site, kernels in enumerate([self.kernels[0], mixed])
        )
        self.matrix = np.einsum("ijk,ijk->jk", self.a_factors, self.b_factors)

    def cholesky(self, noise: pv.Floats) -> pv.Floats:
        """The lower factor of the covariance of noisy observations."""
        noisy = self.matrix.copy()
        np.fill_diagonal(noisy, noisy.diagonal() + noise)
        return linalg.cholesky(noisy.T, lower=True, overwrite_a=True, check_finite=False)


def _noise(sites: list[Site], parameters: Parameters) -> pv.Floats:
    slopes = sum(
        each_site.row_sums @ parameters.noise_slopes[site] for site, each_site in enumerate(sites)
    )
    return np.exp(parameters.noise + _NOISE_STEP * slopes) + 1e-6


def negative_log_posterior(
    vector: pv.Floats, sites: list[Site], y: pv.Floats
) -> tuple[float, pv.Floats]:
    """The loss that chooses the hyperparameters, and its gradient."""
    parameters = Parameters.of(vector)
    covariance, noise = Covariance(sites, sites, parameters), _noise(sites, parameters)
    factor = covariance.cholesky(noise)
    dual = linalg.cho_solve((factor, True), y, check_finite=False)
    # The derivative by the matrix, (inverse - dual dualᵀ) / 2, is the symmetric part of this.
    by_matrix = linalg.lapack.dpotri(factor, lower=True)[0].T
    np.fill_diagonal(by_matrix, by_matrix.diagonal() / 2)
    by_matrix -= np.outer(dual, dual / 2)

    by_a = np.stack(
        [sites[0].sum_by_pair(by_matrix * b_factor) for b_factor in covariance.b_factors]
    )
    by_mixed = np.stack(
        [sites[1].sum_by_pair(by_matrix * a_factor) for a_factor in covariance.a_factors]
    )
    weights = np.exp(parameters.weights)
    by_kernels = [by_a, np.tensordot(weights.T, by_mixed, 1)]
    by_log_noise = np.diag(by_matrix) * (noise - 1e-6)
    gradient = Parameters.of(np.zeros_like(vector))
    gradient.weights[:] = weights * np.einsum("ipq,jpq->ij", by_mixed, covariance.kernels[1])
    gradient.noise[:] = by_log_noise.sum()
    for site, each_site in enumerate(sites):
        _, by_added, by_pair = by_kernels[site]
        by_element = each_site.occupancy.T @ by_added @ each_site.occupancy
        gradient.additive[site] = _matern_gradient(
            each_site.elements, parameters.additive[site], by_element
        )
        gradient.joint[site] = _matern_gradient(each_site.extremes, parameters.joint[site], by_pair)
        gradient.noise_slopes[site] = _NOISE_STEP * by_log_noise @ each_site.row_sums

    offset = vector - Parameters.prior().flat()
    loss = y @ dual / 2 + np.log(np.diag(factor)).sum() + offset @ offset / (2 * _PRIOR_VARIANCE)
    return float(loss), gradient.flat() + offset / _PRIOR_VARIANCE


class SiteProcess(StoredArrays):
    """The surrogate of the `oxide` model. Its inputs are the features of `sites`."""

    file_name = "process.npz"

    def __init__(self) -> None:
        super().__init__()
        self._training: tuple[list[Site], pv.Floats] | None = None

    def fit(self, x: pv.Floats, y: pv.Floats, seed: int = 0) -> None:
        """Choose the hyperparameters by the marginal likelihood of these rows."""
        from scipy.optimize import minimize

        if len(x) > MAX_ROWS or np.ptp(x[:, -PROPERTIES:], axis=0).any():
            raise pv.PvoptError(f"the oxide model takes up to {MAX_ROWS} rows, with one anion.")
        elements = [np.unique(pair.reshape(-1, PROPERTIES), axis=0) for pair in _pairs(x)]
        deviation = np.array([element.std(axis=0) for element in elements])
        self.arrays = {
            "x": x,
            "x_mean": np.array([element.mean(axis=0) for element in elements]),
            "x_unit": np.where(deviation > 1e-9, deviation, 1),
            "y_mean": y.mean(),
            "y_unit": y.std() or 1.0,
        }
        target = (y[:, 0] - self.arrays["y_mean"]) / self.arrays["y_unit"]
        self.arrays["parameters"] = minimize(
            negative_log_posterior,
            Parameters.prior().flat(),
            (self._sites(x), target),
            method="L-BFGS-B",
            jac=True,
            options={"maxfun": _ITERATIONS},
        ).x
        self._training = None
        self.arrays["dual"] = linalg.cho_solve((self._factorised()[1], True), target)

    def estimate(self, x: pv.Floats) -> tuple[pv.Floats, pv.Floats]:
        """The gaps and their standard deviations [eV]."""
        parameters, sites = Parameters.of(self.arrays["parameters"]), self._sites(x)
        training, factor = self._factorised()
        cross = Covariance(sites, training, parameters).matrix
        own = [
            np.einsum("ipp->ip", site.kernels(site, additive, joint))[:, site.pair_of_row]
            for site, additive, joint in zip(
                sites, parameters.additive, parameters.joint, strict=True
            )
        ]
        prior = np.einsum("ir,ij,jr->r", own[0], np.exp(parameters.weights), own[1])
        explained = (linalg.solve_triangular(factor, cross.T, lower=True) ** 2).sum(axis=0)
        spread = np.sqrt(np.maximum(prior - explained, 0) + _noise(sites, parameters))
        unit = self.arrays["y_unit"]
        return cross @ self.arrays["dual"] * unit + self.arrays["y_mean"], spread * unit

    def importances(self) -> pv.Floats:
        """Each input's share of the squared slopes of the predictions at the training rows."""
        x, steps = (
            self.arrays["x"][:: len(self.arrays["x"]) // 100 + 1],
            self.arrays["x_unit"] / 100,
        )
        base, slopes = self.predict(x), np.zeros((x.shape[1], 1))
        for column, step in enumerate(np.repeat(steps, 2, axis=0).ravel()):
            moved = x + step * (np.arange(x.shape[1]) == column)
            slopes[column] = np.square(self.predict(moved) - base).mean()
        return slopes / (slopes.sum() or 1)

    def _sites(self, x: pv.Floats) -> list[Site]:
        mean, unit = self.arrays["x_mean"], self.arrays["x_unit"]
        return [Site((pair - mean[site]) / unit[site]) for site, pair in enumerate(_pairs(x))]

    def _factorised(self) -> tuple[list[Site], pv.Floats]:
        """The training sites and their Cholesky factor, which is too large to store."""
        if self._training is None:
            parameters = Parameters.of(self.arrays["parameters"])
            sites = self._sites(self.arrays["x"])
            factor = Covariance(sites, sites, parameters).cholesky(_noise(sites, parameters))
            self._training = sites, factor
        return self._training


def _pairs(x: pv.Floats) -> tuple[Any, Any]:
    """The A and the B site, each of shape (rows, 2, properties)."""
    by_site = x.reshape(len(x), len(SITES), PROPERTIES)
    return by_site[:, :2], by_site[:, 2:4]
