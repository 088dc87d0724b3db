"""The classifier of Zaidan et al. (2018), section 3.2: PCA, then a Bayesian-regularised network.

The cost is beta/2 times the squared error plus alpha/2 times the squared weights, and MacKay's
(1992) evidence updates set alpha and beta. A softmax over two classes is one logistic unit.
"""

from typing import NamedTuple

import numpy as np
import torch
import xarray as xr

from products.npf.classes import DayClass
from products.npf.grid import mean_where_present
from seafret.science import Floats

VARIANCE_KEPT = 0.99
HIDDEN_UNITS = 25
EVIDENCE_UPDATES = 4
ITERATIONS = 700
MAX_BETA = 1e4
"""Classes that separate perfectly would drive it without bound."""


class Layers(NamedTuple):
    """Each ends in a row for its bias."""

    hidden: torch.Tensor
    output: torch.Tensor


class Network:
    def fit(self, examples: xr.Dataset) -> xr.Dataset:
        values = examples["paper_features"].values
        mean = np.nan_to_num(mean_where_present(values, axis=0))
        spread = np.nan_to_num(values - mean).std(axis=0)
        scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-9 * np.abs(mean))
        standard = np.nan_to_num(values - mean) * scale
        projection = scale[:, None] * principal_axes(standard)
        inputs = _tensor(np.nan_to_num(values - mean) @ projection)
        layers, alpha, beta = train_network(inputs, _tensor(examples["label"].values == DayClass.EVENT))
        return xr.Dataset(
            {
                "mean": ("paper_feature", mean),
                "projection": (("paper_feature", "component"), projection),
                "hidden": (("input", "unit"), layers.hidden.numpy()),
                "output": ("output_input", layers.output.numpy()),
                "alpha": alpha,
                "beta": beta,
            },
            coords={"paper_feature": examples["paper_feature"].values},
        )

    def predict(self, weights: xr.Dataset, examples: xr.Dataset) -> Floats:
        values = examples["paper_features"].sel(paper_feature=weights["paper_feature"].values).values
        components = np.nan_to_num(values - weights["mean"].values) @ weights["projection"].values
        # In double precision, so that a day's result does not depend on the days beside it.
        layers = Layers(*(torch.tensor(weights[name].values).double() for name in Layers._fields))
        event = forward(layers, torch.tensor(components))[1].numpy()
        # The paper has no undefined class.
        return np.column_stack([event, np.ones_like(event)])


def principal_axes(standard: Floats) -> Floats:
    """Return the axes that hold VARIANCE_KEPT, scaled so that the components' variances sum to one."""
    variances, axes = np.linalg.eigh(standard.T @ standard / len(standard))
    variances, axes = variances[::-1], axes[:, ::-1]
    kept = np.searchsorted(np.cumsum(variances), VARIANCE_KEPT * variances.sum()) + 1
    return axes[:, :kept] / np.sqrt(max(variances.sum(), 1))


def forward(layers: Layers, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the hidden units' activations and P(event)."""
    activations = torch.tanh(torch.addmm(layers.hidden[-1], inputs, layers.hidden[:-1]))
    return activations, torch.sigmoid(activations @ layers.output[:-1] + layers.output[-1])


def train_network(inputs: torch.Tensor, targets: torch.Tensor) -> tuple[Layers, float, float]:
    """Return the weights, alpha and beta."""
    generator = torch.Generator().manual_seed(0)
    shapes = ((inputs.shape[1] + 1, HIDDEN_UNITS), (HIDDEN_UNITS + 1,))
    layers = Layers(*(0.3 * torch.randn(shape, generator=generator) for shape in shapes))
    alpha, beta = 0.1, 10.0
    for _ in range(EVIDENCE_UPDATES):
        layers = _minimise(layers, inputs, targets, alpha / beta)
        used = effective_parameters(layers, inputs, alpha / beta)
        squared_error, squared_weights = _squares(layers, inputs, targets)
        alpha = max(used, 1) / max(float(squared_weights), 1e-6)
        beta = min(max(len(targets) - used, 1) / max(float(squared_error), 1e-12), MAX_BETA)
    return _minimise(layers, inputs, targets, alpha / beta), alpha, beta


def effective_parameters(layers: Layers, inputs: torch.Tensor, decay: float) -> float:
    """Return MacKay's gamma: the trace of J J' (J J' + decay I)^-1, J being the outputs' Jacobian.

    J J' has a closed form with a row for each day, so J itself, with a column a weight, is never built.
    """
    activations, output = forward(layers, inputs)
    slope = (output * (1 - output))[:, None]
    # Days that the network is sure of have no slope, and add nothing.
    unsure = slope[:, 0] > 1e-3 * decay**0.5
    inputs, activations, slope = inputs[unsure].double(), activations[unsure].double(), slope[unsure].double()
    backward = (1 - activations**2) * layers.output[:-1]
    gram = ((inputs @ inputs.T + 1) * (backward @ backward.T) + activations @ activations.T + 1) * (slope @ slope.T)
    gram.diagonal().add_(decay)
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram))
    return len(gram) - decay * float(inverse.trace())


def _squares(layers: Layers, inputs: torch.Tensor, targets: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    errors = forward(layers, inputs)[1] - targets
    return errors @ errors, layers.hidden.square().sum() + layers.output.square().sum()


def _minimise(start: Layers, inputs: torch.Tensor, targets: torch.Tensor, decay: float) -> Layers:
    layers = Layers(*(layer.clone().requires_grad_() for layer in start))
    optimiser = torch.optim.LBFGS(
        layers, max_iter=ITERATIONS // (EVIDENCE_UPDATES + 1), history_size=10, line_search_fn="strong_wolfe"
    )

    def cost() -> torch.Tensor:
        optimiser.zero_grad()
        squared_error, squared_weights = _squares(layers, inputs, targets)
        total = (squared_error + decay * squared_weights) / 2
        torch.autograd.backward(total)
        return total.detach()

    optimiser.step(cost)
    return Layers(*(layer.detach() for layer in layers))


def _tensor(values: np.typing.ArrayLike) -> torch.Tensor:
    return torch.tensor(np.asarray(values), dtype=torch.float32)
