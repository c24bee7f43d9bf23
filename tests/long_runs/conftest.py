import pytest


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run tests/long_runs at full length")


@pytest.fixture
def length(request):
    """Chooses between a short run and the one that `--long` asks for."""
    return lambda short, long: long if request.config.getoption("--long") else short
