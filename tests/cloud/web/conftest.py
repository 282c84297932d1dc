import pytest
from support.browsing import parts, signed_in


@pytest.fixture
def hq(any_store, tmp_path):
    return parts(any_store, data=tmp_path / "hq", media_folders={"north": tmp_path / "inbox"})


@pytest.fixture
def admin(hq):
    return signed_in(hq)
