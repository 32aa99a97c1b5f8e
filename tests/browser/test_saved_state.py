"""What the page says is saved is what the export holds."""

import json

import pytest

from annotate_app.study.folder import StudyFolder
from tests.browser.driver import RatingPage, expect
from tests.support import small_study
from tests.support.helpers import cli, exported


@pytest.fixture
def site(study, serve):
    cli("plan", study.folder)
    return serve(study)


def scores(site):
    return {row["score"] for row in exported(site.study.folder) if row["score"]}


def corner(page):
    return expect(page.page.locator("#saved"))


def click(page, name):
    page.page.get_by_role("button", name=name).click()


def two_devices(site):
    link = site.link("ann")
    return [RatingPage(site.new_page()).open(link) for _ in range(2)]


def test_a_change_is_not_called_saved_until_it_is_submitted_or_dropped(site):
    page = site.rater("ann")
    page.rate("1")
    page.rate("1")
    page.saved()
    page.press("b", "3")
    corner(page).to_have_text("1 change not submitted")
    expect(page.page.locator(".was-saved input")).to_have_value("1")
    page.press("b")
    page.reload().says("You changed a screen and did not submit it")
    corner(page).to_have_text("1 change not submitted")
    assert scores(site) == {"1.0"}
    click(page, "Show it")
    page.ready().press("Enter")
    page.saved()
    assert scores(site) == {"1.0", "3.0"}

    page.press("b", "c", "x", "Escape")
    corner(page).to_have_text("1 change not submitted")
    click(page, "Keep saved")
    page.saved()
    expect(page.page.get_by_label("Comment", exact=True)).to_have_value("")


def test_no_typing_in_a_comment_and_no_space_answers_a_row(site):
    page = site.rater("ann")
    page.press("c")
    page.page.keyboard.type("Too dark.\nWe see 2 or 3")
    page.press("Escape", "Space")
    assert set(page.checked()) == {None}
    page.rate()
    page.saved()
    assert {row["comment"] for row in exported(site.study.folder)} == {"Too dark.\nWe see 2 or 3"}


def test_a_second_tab_follows_the_first(site):
    first = site.rater("ann")
    second = RatingPage(first.page.context.new_page())
    second.page.goto(first.page.url)
    second.ready()
    first.rate("1")
    second.says("Image 2 of 2")
    second.press("b")
    assert set(second.checked()) == {"1"}
    second.rate("3")
    second.saved()
    first.saved()
    first.press("b")
    first.until(lambda: set(first.checked()) == {"3"})
    assert scores(site) == {"3.0"}


def test_a_page_that_is_returned_to_learns_what_another_device_rated(site):
    laptop, phone = two_devices(site)
    laptop.rate("1")
    laptop.saved()
    phone.page.evaluate("dispatchEvent(new Event('focus'))")
    phone.says("Image 2 of 2")
    phone.press("b")
    assert set(phone.checked()) == {"1"}


@pytest.mark.parametrize(("choice", "score"), [("Submit", "3.0"), ("Keep saved", "1.0")])
def test_the_rater_chooses_between_two_ratings_of_one_screen(site, choice, score):
    laptop, phone = two_devices(site)
    phone.page.route("**/api/ratings", lambda route: route.abort())
    laptop.rate("1")
    laptop.saved()
    phone.rate("3")
    phone.says("also rated in another tab or on another device")
    phone.reload()
    click(phone, "Show it")
    assert set(phone.checked()) == {"3"}
    expect(phone.page.locator(".was-saved")).to_have_count(phone.rows.count())
    phone.ready().press("Enter")
    phone.says("Submit again to replace")
    assert scores(site) == {"1.0"}
    click(phone, choice)
    phone.saved()
    assert scores(site) == {score}


def test_an_outbox_that_names_no_replaced_rating_is_delivered(site):
    """Earlier versions of the page wrote such judgments, corrections included."""
    page = site.rater("ann")
    with page.page.expect_request("**/api/judgments") as sent:
        page.rate("1")
    page.saved()
    judgment = sent.value.post_data_json
    del judgment["replaces"]
    judgment.update(id="a" * 32, answers=dict.fromkeys(judgment["answers"], 3))
    key = f"annotate:{site.study.uid}:{sent.value.headers['x-rater']}:out:000000001:{'a' * 32}"
    page.page.evaluate("([k, v]) => localStorage.setItem(k, v)", [key, json.dumps(judgment)])
    page.reload().saved()
    assert scores(site) == {"3.0"}


def test_a_tab_that_is_out_of_date_does_not_undo_a_correction(site):
    link = site.link("ann")
    laptop = RatingPage(site.new_page()).open(link)
    stale = RatingPage(laptop.page.context.new_page())
    stale.page.goto(laptop.page.url)
    stale.ready()
    laptop.rate("1")
    laptop.saved()
    phone = RatingPage(site.new_page()).open(link)
    phone.press("b")
    phone.ready().press("3", "Enter")
    phone.saved()
    with laptop.page.expect_response("**/api/ratings"):
        laptop.page.evaluate("dispatchEvent(new Event('focus'))")
    laptop.press("b")
    expect(laptop.page.locator("#rows input:checked").first).to_have_value("3")
    laptop.press("1")
    laptop.page.wait_for_timeout(1000)  # for the other tab to hear of it
    corner(laptop).to_have_text("1 change not submitted")
    laptop.press("Enter")
    laptop.saved()
    assert scores(site) == {"1.0"}


def test_a_conflict_on_a_screen_too_far_back_to_open_can_be_settled(tmp_path, serve):
    with StudyFolder(small_study.start(tmp_path, 10)) as study:
        small_study.bring_images(study.folder, range(10))
        cli("plan", study.folder)
        site = serve(study)
        link = site.link("ann")
        laptop = RatingPage(site.new_page()).open(link)
        address, context = laptop.page.url, laptop.page.context
        context.set_offline(True)
        laptop.rate("1")
        laptop.says("Offline")
        laptop.page.close()
        phone = RatingPage(site.new_page()).open(link)
        for _ in range(13):
            phone.rate("3")
            phone.saved()

        context.set_offline(False)
        laptop = RatingPage(context.new_page())
        laptop.page.goto(address)
        laptop.ready().says("An earlier screen was also rated")
        context.set_offline(True)
        laptop.rate("3")
        corner(laptop).to_have_text("Offline: 1 rating waiting")
        context.set_offline(False)
        click(laptop, "Keep saved")
        laptop.saved()
        assert scores(site) == {"3.0"}
