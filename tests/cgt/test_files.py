import pytest

import cgt


def test_the_file_appears_only_when_the_block_ends(tmp_path):
    path = tmp_path / "game.json"
    with cgt.replace_atomically(path) as temporary:
        assert temporary.suffix == ".json"
        temporary.write_text("new")
        assert not path.exists()
    assert path.read_text() == "new"
    assert list(tmp_path.iterdir()) == [path]


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "game.json"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), cgt.replace_atomically(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_links_and_permissions_survive(tmp_path):
    path, link = tmp_path / "private.txt", tmp_path / "link.txt"
    path.touch(mode=0o600)
    link.symlink_to(path)
    with cgt.replace_atomically(link) as temporary:
        temporary.write_text("new")
    assert link.is_symlink()
    assert path.read_text() == "new"
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", ["missing/game.json", "."])
def test_an_unusable_path_is_named(tmp_path, name):
    with (
        pytest.raises(cgt.GameError, match=f"Cannot write {tmp_path}"),
        cgt.replace_atomically(tmp_path / name),
    ):
        pytest.fail("the block must not run")
