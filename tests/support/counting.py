"""What `status` must show, counted row by row in plain Python."""

import pytest
from sqlalchemy import select

from annotate_app.db import models as m
from annotate_app.study.results.status import status


def assert_counts_are_exact(study):
    """Check the counts that `status` gives for each system and rater against the stored rows."""
    with study.db.read() as session:
        images, judgments = (session.scalars(select(t)).all() for t in (m.Image, m.Judgment))
        judged = set(session.scalars(select(m.JudgeScore.image_id)))
        systems, raters = (
            session.execute(select(t.id, t.name).order_by(t.id)).all() for t in (m.System, m.Rater)
        )
    rated = {one.image_id for one in judgments if one.task == "score"}
    found = status(study)

    expected = []
    for id_, name in systems:
        if own := {one.id: one.file_sha256 for one in images if one.system_id == id_}:
            with_file = sum(map(bool, own.values()))
            expected.append((name, with_file, len(own.keys() & judged), len(own.keys() & rated)))
    assert [(s.name, s.images, s.judged, s.rated) for s in found.systems] == expected

    for (id_, name), rater in zip(raters, found.raters, strict=True):
        shown = [one for one in judgments if one.rater_id == id_ and one.same_as_id is None]
        here = [one for one in shown if one.item_id]
        times = [one.created_at for one in judgments if one.rater_id == id_ and one.item_id]
        assert rater.name == name
        assert rater.on_page == sum(one.revision == 1 for one in here)
        assert rater.imported == sum(one.revision == 1 and not one.item_id for one in shown)
        assert rater.seconds == pytest.approx(sum(one.seconds or 0 for one in here))
        assert rater.first_seen == min(times, default=None)
        assert rater.last_seen == max(times, default=None)
