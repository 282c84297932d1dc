import pytest
from support.tiny import tiny_bundle

from panthoot_core.bundles.manifest import MANIFEST
from panthoot_core.errors import PanthootError
from panthoot_core.inference.installed_bundles import KEPT_BUNDLES
from panthoot_core.inference.selection import Selection
from panthoot_core.protocol.messages import Assignment
from panthoot_core.settings import Settings


@pytest.fixture
def selection(tmp_path):
    """With the bundle `own` installed."""
    selection = Selection(Settings(data=tmp_path / "data"))
    selection.installed_bundles.install(tiny_bundle(tmp_path / "own", "own"), selection.test)
    return selection


def from_hq(selection, bundle):
    assignment = Assignment(rollout=1, bundle=bundle.id) if bundle else Assignment()
    selection.installed_bundles.carry_out(
        assignment, bundle and (bundle.folder / MANIFEST).read_bytes(), selection.test
    )
    return selection.current().name


def test_a_damaged_stick_or_a_failed_test_changes_nothing(selection, tmp_path):
    damaged = tiny_bundle(tmp_path / "damaged", ballast=100)
    (damaged.folder / "ballast").write_bytes(bytes(100))
    wrong = tiny_bundle(tmp_path / "wrong", face_embedder={"reference": [0.1] * 64})
    before = sorted(selection.installed_bundles.folder.rglob("*"))
    for bundle, cause in ((damaged, "ballast is damaged"), (wrong, "does not give its reference outputs")):
        with pytest.raises(PanthootError, match=cause):
            selection.installed_bundles.install(bundle, selection.test)
    assert (selection.current().name, sorted(selection.installed_bundles.folder.rglob("*"))) == ("own 1", before)


def test_a_machines_own_bundle_outlasts_any_number_of_hqs(selection, tmp_path):
    bundles = [tiny_bundle(tmp_path / name, name) for name in "abcdef"]
    assert [from_hq(selection, bundle) for bundle in bundles] == [f"{name} 1" for name in "abcdef"]
    assert len(list(selection.installed_bundles.folder.glob(f"*/{MANIFEST}"))) == KEPT_BUNDLES + 1
    assert [from_hq(selection, bundle) for bundle in (bundles[-2], None)] == ["e 1", "own 1"]


def test_a_bundle_that_rots_gives_way_to_the_one_before_as_a_problem(selection, tmp_path):
    installed = selection.installed_bundles.install(tiny_bundle(tmp_path / "later", "later"), selection.test)
    (installed.folder / "names.npy").write_bytes(b"rot")
    assert selection.current().name == "own 1"
    assert "damaged files: names.npy" in selection.problems[0]


def test_the_bundle_setting_outranks_what_is_installed(selection, tmp_path):
    pinned = tiny_bundle(tmp_path / "pinned", "pinned")
    assert Selection(Settings(data=tmp_path / "data", bundle=pinned.folder)).current().name == "pinned 1"
