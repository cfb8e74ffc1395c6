"""A small Gaussian process of the trials near a design."""

import numpy as np
from scipy import optimize
from scipy.linalg import lapack
from scipy.spatial.distance import cdist

import pvopt_core as pv
from pvopt_classic.auto.archive import Archive, Rows, bin_middles

_MOST_POINTS = 100
_TUNING_STEPS = 8
_LOG_LENGTHS = (-5.0, 5.0)
_LOG_NOISE = (-20.0, 0.0)
_LENGTH_SPREAD = 1.5


def _matern(distance: pv.Floats) -> pv.Floats:
    """The Matérn 5/2 correlation, at a distance in correlation lengths."""
    return (1 + distance + distance**2 / 3) * np.exp(-distance)


def _inverse_root(correlation: pv.Floats, noise: float) -> pv.Floats:
    """The inverse of the Cholesky factor."""
    factor, _ = lapack.dpotrf(correlation + noise * np.eye(len(correlation)), lower=True)
    return lapack.dtrtri(factor, lower=True)[0]


class Model:
    """Predicts each column of an archive. It learns which parameters matter, and the noise."""

    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        # A choice becomes one indicator for each alternative, as these have no order.
        self._axis = np.repeat(np.arange(archive.dim), np.maximum(archive.bins, 1))
        self._level = np.concatenate([bin_middles(bins or 1) for bins in archive.bins])
        self._prior_length = np.log(0.5 * np.sqrt(archive.dim))
        # The logarithms of each axis's correlation length, and of the noise.
        self._hyperparameters = np.append(np.full(archive.dim, self._prior_length), -10.0)
        self._tuned_at = 0

    def _features(self, points: pv.Floats) -> pv.Floats:
        if self.archive.continuous.all():
            return points
        spread = points[:, self._axis]
        return np.where(self.archive.continuous[self._axis], spread, 0.5 * (spread == self._level))

    def distances(self, points: pv.Floats, others: pv.Floats) -> pv.Floats:
        """Between all pairs, in correlation lengths."""
        lengths = np.exp(self._hyperparameters[self._axis])
        return cdist(self._features(points) / lengths, self._features(others) / lengths)

    def fit(self, centre: pv.Floats) -> None:
        """Learn from the successful trials nearest to `centre`."""
        archive = self.archive
        rows = self._nearest(centre, np.flatnonzero(~archive.failed))
        self._points, columns = archive.points[rows], archive.columns[rows]
        self._trend = self._trend_of(columns)
        residuals = columns - self._affine(self._points) @ self._trend
        curved = residuals.std(axis=0) > 1e-9 * np.abs(columns).max(axis=0)
        if len(archive) >= self._tuned_at + min(1 + len(archive) // 8, 15) and curved.any():
            self._tune(residuals[:, curved] / residuals[:, curved].std(axis=0))
        correlation = _matern(self.distances(self._points, self._points))
        self._whiten = _inverse_root(correlation, np.exp(self._hyperparameters[-1]))
        self._white = self._whiten @ residuals
        self._size = np.sqrt((self._white**2).mean(axis=0))

    def predict(self, points: pv.Floats) -> tuple[pv.Floats, pv.Floats]:
        """The mean and standard deviation of every column."""
        white = _matern(self.distances(points, self._points)) @ self._whiten.T
        unknown = np.sqrt(np.maximum(1 - (white**2).sum(axis=1), 1e-14))
        mean = self._affine(points) @ self._trend + white @ self._white
        return mean, np.outer(unknown, self._size)

    def failure_plane(self, centre: pv.Floats) -> pv.Floats:
        """The plane that best separates the failures near `centre` from the successes, if one does.

        Shape (1 + dim, 0 or 1): its height at `centre`, then its slopes. Failures lie above zero.
        """
        archive = self.archive
        none = np.empty((1 + archive.dim, 0))
        if not archive.failed.any():
            return none
        rows = self._nearest(centre, np.arange(len(archive)))
        sides = np.where(archive.failed[rows], 1.0, -1.0)
        signed = sides * np.vstack([np.ones(len(rows)), (archive.points[rows] - centre).T])
        # The widest margin, as a least-distance problem, which NNLS solves.
        system, last = np.vstack([signed, np.ones(len(rows))]), np.eye(archive.dim + 2)[-1]
        shares, margin = optimize.nnls(system, last, maxiter=100 * len(rows))
        plane = signed @ shares
        return plane[:, None] / np.linalg.norm(plane) if margin > 1e-7 and sides.max() > 0 else none

    def _nearest(self, centre: pv.Floats, rows: Rows) -> Rows:
        order = self.distances(centre[None], self.archive.points[rows])[0].argsort(kind="stable")
        return rows[order[: min(20 + 5 * self.archive.dim, _MOST_POINTS)]]

    def _affine(self, points: pv.Floats) -> pv.Floats:
        return np.column_stack([np.ones(len(points)), self._features(points)])

    def _trend_of(self, columns: pv.Floats) -> pv.Floats:
        """A plane for a column that is exactly one, such as a total thickness; else a constant."""
        affine = self._affine(self._points)
        trend = np.zeros((affine.shape[1], columns.shape[1]))
        trend[0] = columns.mean(axis=0)
        if columns.shape[1] > 1:
            planes, _, rank, _ = np.linalg.lstsq(affine, columns)
            flat = np.abs(affine @ planes - columns).max(axis=0) < 1e-9 * np.ptp(columns, axis=0)
            trend = np.where(flat & (rank < len(columns) - 1), planes, trend)
        return trend

    def _tune(self, residuals: pv.Floats) -> None:
        """Move the lengths and the noise towards their most probable values."""
        features, (count, outputs) = self._features(self._points), residuals.shape

        def negative_log_posterior(settings: pv.Floats) -> tuple[float, pv.Floats]:
            scaled, noise = features / np.exp(settings[self._axis]), np.exp(settings[-1])
            distance = cdist(scaled, scaled)
            whiten = _inverse_root(_matern(distance), noise)
            white = whiten @ residuals
            variances = (white**2).mean(axis=0)
            weights = whiten.T @ white / np.sqrt(variances * outputs)
            # Twice the derivative by the correlation matrix.
            by_correlation = whiten.T @ whiten - weights @ weights.T
            radial = by_correlation * (1 + distance) * np.exp(-distance) / 3
            by_feature = radial.sum(axis=0) @ scaled**2 - (scaled * (radial @ scaled)).sum(axis=0)
            from_prior = (settings[:-1] - self._prior_length) / _LENGTH_SPREAD
            misfit = count / 2 * np.log(variances).mean() - np.log(whiten.diagonal()).sum()
            by_length = np.bincount(self._axis, by_feature) + from_prior / _LENGTH_SPREAD
            return misfit + from_prior @ from_prior / 2, np.append(
                by_length, noise * by_correlation.trace() / 2
            )

        self._tuned_at = len(self.archive)
        self._hyperparameters = optimize.minimize(
            negative_log_posterior,
            self._hyperparameters,
            jac=True,
            method="L-BFGS-B",
            bounds=[_LOG_LENGTHS] * self.archive.dim + [_LOG_NOISE],
            options={"maxfun": _TUNING_STEPS},
        ).x
