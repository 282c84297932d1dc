import pytest
from camp import Camp


@pytest.fixture
def full(request):
    return request.config.getoption("--full")


@pytest.fixture
def camp(tmp_path):
    with Camp(tmp_path) as made:
        yield made
