import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from products.npf import network, paper
from products.npf.grid import LOG_WIDTH, on_common_grid
from products.npf.modes import fit_modes, lognormal
from products.npf.readers.spectra import spectra
from products.npf.sinks import coagulation_sink, condensation_sink, fuchs_kernel

SIZES = np.geomspace(3, 1000, 40)


@pytest.mark.parametrize(
    "modes", [[(900, 60, 1.7)], [(2000, 12, 1.3), (500, 120, 1.6)], [(3000, 8, 1.3), (1000, 50, 1.5), (400, 250, 1.4)]]
)
def test_known_modes_are_recovered_and_no_more(modes):
    spectrum = sum(lognormal(SIZES, *mode) for mode in modes)
    spectrum[7] = np.nan
    fit = fit_modes(SIZES, spectrum[None])
    found = np.column_stack([fit.number[0], fit.diameter[0], fit.width[0]])
    np.testing.assert_allclose(found[: len(modes)], modes, rtol=0.01)
    assert np.isnan(found[len(modes) :]).all()


@given(st.lists(st.floats(0, 1e7) | st.just(np.nan), min_size=40, max_size=40))
def test_any_spectrum_gives_modes_within_bounds_or_none(values):
    fit = fit_modes(SIZES, np.array([values]))
    found = np.isfinite(fit.number)
    assert found.any() == np.isfinite(fit.r_squared[0])
    assert (fit.number[found] >= 0).all()
    assert ((fit.width[found] > 1.09) & (fit.width[found] < 2.11)).all()


@given(st.integers(20, 200), st.floats(20, 200), st.floats(1.4, 1.8))
def test_common_grid_keeps_the_number_from_any_instrument(bins, median, width):
    sizes = np.geomspace(2.5, 1000, bins)
    scans = on_common_grid(spectra(["2020-01-01"], sizes, [lognormal(sizes, 1000, median, width)]))
    assert float(scans["dndlogdp"].sum()) * LOG_WIDTH == pytest.approx(1000, rel=0.01)
    assert scans["dndlogdp"].sel(diameter=slice(0, 2.3)).isnull().all()


def test_coagulation_kernel_meets_its_two_limits():
    boltzmann_t = 1.380649e-23 * 293.15
    assert fuchs_kernel(np.array(1e5), np.array(1e5)) == pytest.approx(8 * boltzmann_t / (3 * 1.81e-5), rel=0.01)
    speed = np.sqrt(8 * boltzmann_t / (np.pi * 1000 * np.pi / 6 * 1e-27))
    assert fuchs_kernel(np.array(1.0), np.array(1.0)) == pytest.approx(np.pi * 1e-18 * np.sqrt(2) * speed, rel=0.01)


def test_condensation_on_small_particles_is_kinetic():
    speed = np.sqrt(8 * 8.314 * 293.15 / (np.pi * 0.09808))
    surface = 1000e6 * np.pi * 2e-9**2
    assert condensation_sink(np.array([2.0]), np.array([1000.0])) == pytest.approx(speed / 4 * surface, rel=0.01)


def test_coagulation_sink_falls_with_size_as_the_literature_says():
    numbers = lognormal(SIZES, 1000, 100, 1.7) * np.log10(SIZES[1] / SIZES[0])
    at_2, at_4 = coagulation_sink(np.array([2.0, 4.0]), SIZES, numbers)
    assert -1.9 < np.log2(at_4 / at_2) < -1.5


def test_time_domain_features_follow_table_1():
    x = np.array([1.0, 4.0, 9.0, 2.0])
    rms = np.sqrt(25.5)
    expected = [4, 9.5, np.sqrt(9.5), rms, 4, stats.kurtosis(x, fisher=False), 4 / rms, stats.skew(x)]
    expected += [4 / (np.sqrt(x).sum() ** 2 / 4), 1, rms / 4, 4 * rms]
    np.testing.assert_allclose(paper.time_domain_features(np.append(x, np.nan)[:, None])[:, 0], expected)


def test_effective_parameters_equal_those_from_the_full_jacobian():
    torch.manual_seed(0)
    inputs, layers = torch.randn(30, 3), network.Layers(torch.randn(4, 5), torch.randn(6) / 2)
    parts = torch.autograd.functional.jacobian(lambda *w: network.forward(network.Layers(*w), inputs)[1], tuple(layers))
    eigenvalues = torch.linalg.svdvals(torch.cat([part.reshape(30, -1) for part in parts], dim=1)) ** 2
    expected = float((eigenvalues / (eigenvalues + 0.05)).sum())
    assert network.effective_parameters(layers, inputs, 0.05) == pytest.approx(expected, rel=1e-3)
