import pytest

from seafret.product import registered_products
from tests.support import Project
from tests.toy import TOY

SIGNAL = '[toy.site]\nlatitude = 10\nlongitude = 20\nsignal = { path = "signal/*.csv*" }\n'


@pytest.fixture(autouse=True)
def toy_product(monkeypatch):
    monkeypatch.setitem(registered_products(), "toy", TOY)


@pytest.fixture
def project(tmp_path):
    """A toy series in a folder store. Its config ends inside the series' table."""
    (tmp_path / "signal").mkdir()
    return Project(tmp_path).configure(SIGNAL)


@pytest.fixture
def project_on_each_store(tmp_path, store_address):
    return Project(tmp_path).configure(f'store = "{store_address}"\n{SIGNAL}')
