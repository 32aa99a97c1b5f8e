"""The demo's report on A4 paper and on a phone."""

import pytest

A4_INSIDE_MARGINS = 680  # CSS pixels, with margins of 15 mm
RIGHT_EDGES = "nodes => nodes.map(node => node.getBoundingClientRect().right)"


@pytest.fixture
def open_report(browser, demo):
    context = browser.new_context()

    def open_at(width, media):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        page.emulate_media(media=media)
        page.goto((demo[0] / "report/report.html").as_uri())
        page.eval_on_selector_all("details", "nodes => nodes.forEach(node => node.open = true)")
        return page

    yield open_at
    context.close()


@pytest.mark.parametrize(("width", "media"), [(A4_INSIDE_MARGINS, "print"), (390, "screen")])
def test_every_cell_of_every_table_lies_within_the_page(open_report, width, media):
    page = open_report(width, media)
    edges = page.eval_on_selector_all("td, td .ci", RIGHT_EDGES)
    assert len(edges) > 1000 and max(edges) <= width + 1
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_on_a_phone_gains_are_labelled_and_charts_keep_their_size(open_report):
    page = open_report(390, "screen")
    cell = page.locator("td[data-label=Inflation]").first
    assert cell.evaluate("node => getComputedStyle(node, '::before').content") == '"Inflation"'
    drawn_width = page.locator(".plot").first.bounding_box()["width"]
    assert 9.5 * drawn_width / (9 * 72) >= 10  # pixels, for labels of 9.5 pt on a chart of 9 inches
    assert page.get_by_text("Swipe sideways").first.is_visible()
