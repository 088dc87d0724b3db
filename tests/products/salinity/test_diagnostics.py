import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from products.salinity.diagnostics import freshwater_content, isohaline_depth, isohaline_error, stabilised
from products.salinity.readers.samples import LEVELS

DEEP = np.array(4000.0)


@given(st.floats(24, 33), st.floats(60, 900))
def test_linear_profile_in_closed_form(surface, depth):
    profile = surface + (34.8 - surface) * LEVELS / depth
    assert freshwater_content(profile, LEVELS, DEEP) == pytest.approx((34.8 - surface) / 34.8 * depth / 2)
    assert isohaline_depth(profile, LEVELS, 33.9) == pytest.approx(depth * (33.9 - surface) / (34.8 - surface))
    assert isohaline_error(profile, np.full(47, 0.1), LEVELS, 33.9) == pytest.approx(0.1 * depth / (34.8 - surface))


def test_exponential_profile_in_closed_form():
    profile, crossing = 35 - 7 * np.exp(-LEVELS / 100), 100 * np.log(35)
    assert freshwater_content(profile, LEVELS, DEEP) == pytest.approx((680 - 0.2 * crossing) / 34.8, rel=0.003)


def test_shelf_counts_down_to_its_floor_and_has_no_halocline():
    profile = np.where(LEVELS <= 43, 31.32, np.nan)
    assert freshwater_content(profile, LEVELS, np.array(43.0)) == pytest.approx(4.3)
    assert np.isnan(isohaline_depth(profile, LEVELS, 33.9))


def test_water_below_the_first_crossing_does_not_count():
    assert freshwater_content(np.array([35.0, 34, 35]), np.array([0.0, 10, 20]), DEEP) == 0


@given(st.lists(st.floats(20, 35), min_size=2, max_size=20))
def test_inversions_go_and_stable_profiles_stay(values):
    atlas = np.full(len(values), 30.0)
    assert (np.diff(stabilised(np.array(values), atlas)) >= 0).all()
    np.testing.assert_allclose(stabilised(np.sort(values), atlas), np.sort(values))


def test_only_atlantic_water_keeps_the_atlas_inversion():
    atlas = np.array([[34.5, 35.1, 34.9, np.nan], [30, 35.1, 34.9, np.nan]])
    np.testing.assert_allclose(stabilised(atlas, atlas), [atlas[0], [30, 35, 35, np.nan]])


def test_real_profiles_agree_with_their_native_resolution(real_data):
    rows = pd.read_csv(real_data / "salinity" / "profiles.csv.gz")
    native = pd.read_csv(real_data / "salinity" / "profile_diagnostics.csv.gz", index_col=0).dropna()
    table = rows.pivot(index="profile_id", columns="depth", values="salinity").reindex(native.index, columns=LEVELS)
    profiles = table.bfill(axis=1, limit=3).to_numpy()
    content = freshwater_content(profiles, LEVELS, np.full(len(profiles), np.inf)) - native["freshwater_content"]
    assert content.count() > 6000
    assert content.abs().quantile(0.95) < 0.15
    assert (isohaline_depth(profiles, LEVELS, 33.9) - native["depth_of_33.9"]).abs().quantile(0.95) < 5
