"""A rating is replaced only by a page that has seen it, and is told only to its own rater."""

import pytest

from annotate_app.study.rating import page_data
from annotate_app.study.rating.submissions import RatedElsewhere
from tests.support.helpers import Rater, cli, exported


def test_only_the_latest_rating_can_be_replaced_and_a_retry_is_no_conflict(study):
    cli("plan", study.folder)
    ann, bob = Rater(study, "ann"), Rater(study, "bob")
    block = ann.claim()
    item = block["items"][0]
    ann.submit(block, item, 1, id="first-id", replaces="")
    ann.submit(block, item, 2, id="second-id", replaces="first-id")
    ann.submit(block, item, 1, id="first-id", replaces="")
    for seen in ("", "first-id"):
        with pytest.raises(RatedElsewhere):
            ann.submit(block, item, 3, replaces=seen)
    assert {row["score"] for row in exported(study.folder) if row["score"]} == {"2.0"}

    with study.db.read() as session:
        ratings = page_data.ratings_in_blocks(session, ann.id, [block["id"]])
        assert ratings[item["id"]]["id"] == "second-id"
        assert page_data.ratings_in_blocks(session, bob.id, [block["id"]]) == {}
        assert page_data.rating_of_item(session, bob.id, item["id"]) is None
