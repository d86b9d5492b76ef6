from pathlib import Path

import pytest

from insulator_yolo.files.atomic import replacing


def test_the_target_changes_only_once_the_draft_is_whole():
    target = Path("results/a.txt")
    for text in ("old", "new"):
        with replacing(target) as draft:
            draft.write_text(text)
            assert not target.exists() or target.read_text() == "old"
        assert target.read_text() == text
    assert list(target.parent.iterdir()) == [target]


def test_a_block_that_fails_or_writes_nothing_leaves_the_target():
    target = Path("results/a.txt")
    target.parent.mkdir()
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(target) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    with replacing(target):
        pass
    assert target.read_text() == "old"
    assert list(target.parent.iterdir()) == [target]
