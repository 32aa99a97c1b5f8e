import pytest

from annotate_app.atomic import draft_of


def test_an_error_leaves_the_old_file_and_no_draft(tmp_path):
    target = tmp_path / "table.csv"
    target.write_text("old")
    with pytest.raises(OSError, match="disk full"), draft_of(target) as draft:
        draft.write_text("half of the new")
        raise OSError("disk full")
    assert target.read_text() == "old"
    assert list(tmp_path.iterdir()) == [target]


def test_a_folder_replaces_an_empty_one_and_never_a_full_one(tmp_path):
    def publish(name):
        with draft_of(tmp_path / "out") as draft:
            draft.mkdir()
            (draft / name).touch()

    (tmp_path / "out").mkdir()
    publish("first")
    with pytest.raises(OSError):
        publish("second")
    assert [path.name for path in tmp_path.rglob("*")] == ["out", "first"]
