"""A cohort's own rates by age, from Poisson regression on a natural cubic spline."""

import numpy as np

FEWEST_CASES = 10  # or other events, for any slope to be fitted
KNOTS = {3: [0.1, 0.5, 0.9], 4: [0.05, 0.35, 0.65, 0.95]}  # Harrell's quantiles
EVENTS_PER_KNOT = 20
RIDGE = 0.01  # keeps the fit finite where all events lie at one end


def smooth_rates(
    entry: np.ndarray,
    leaving: np.ndarray,
    event: np.ndarray,
    relative_risk: np.ndarray,
    edges: np.ndarray,
    weight: np.ndarray,
) -> np.ndarray:
    """The rate in each band, per person-year x `relative_risk`. BIC chooses the number of knots."""
    at = np.maximum(entry, np.nextafter(leaving, 0))[event]  # on an edge: the band just lived
    # Rescaled so that a sample's events count for no more evidence than they are.
    weight = weight / weight[event].mean() if event.any() else weight
    events, exposed = np.histogram(at, edges, weights=weight[event])[0], weight * relative_risk
    years = np.diff([exposed @ (np.minimum(leaving, a) - np.minimum(entry, a)) for a in edges])
    lived, ages = years > 0, (edges[:-1] + edges[1:]) / 2
    if not events[lived].any():
        return np.zeros(len(ages))
    overall = events.sum() / years.sum()
    fits = [(np.inf, np.ones(len(ages)))]
    most = np.clip(len(at) // EVENTS_PER_KNOT, 2, max(KNOTS)) if len(at) >= FEWEST_CASES else 1
    for count in range(2, most + 1):
        knots = np.unique(np.quantile(at, np.linspace(0.05, 0.95, count)).round())
        if len(knots) == count:
            basis = natural_spline(ages, knots)
            loss, coefficients = _poisson(basis[lived], events[lived], overall * years[lived])
            fits.append((2 * loss + count * np.log(len(at)), np.exp(basis @ coefficients)))
    return overall * min(fits, key=lambda fit: fit[0])[1]


def natural_spline(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """A column for each knot; straight beyond the outer two."""
    from scipy.interpolate import CubicSpline

    spline = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")
    inside = values.clip(knots[0], knots[-1])
    return spline(inside) + (values - inside)[:, None] * spline(inside, 1)


def _poisson(x: np.ndarray, events: np.ndarray, expected: np.ndarray) -> tuple[float, np.ndarray]:
    """Minus the log likelihood, and the coefficients."""
    from scipy.optimize import minimize

    def loss(beta: np.ndarray) -> tuple[float, np.ndarray]:
        mean = expected * np.exp(x @ beta)
        value = mean.sum() - events @ x @ beta + RIDGE * beta @ beta / 2
        return value, (mean - events) @ x + RIDGE * beta

    def information(beta: np.ndarray) -> np.ndarray:
        return (x.T * expected * np.exp(x @ beta)) @ x + RIDGE * np.eye(len(beta))

    fit = minimize(loss, np.zeros(x.shape[1]), jac=True, hess=information, method="trust-exact")
    return fit.fun, fit.x
