"""What `invite` prints."""

import re

from tests.support.helpers import cli


def test_invite_prints_one_line_per_rater_ending_in_the_link(folder):
    lines = cli(
        "invite", folder, "ann", "Bo " + "x" * 90, "--base-url", "https://example.org/a/"
    ).splitlines()
    assert len(lines) == 2
    assert all(re.search(r"\shttps://example.org/a/join/[0-9a-f]{32}$", line) for line in lines)
