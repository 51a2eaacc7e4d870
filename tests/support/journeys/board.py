"""The tumour board, as a user works it."""

from playwright.sync_api import expect

from tests.support.browser import choose, downloaded, enter, press, settle, strike
from tests.support.pdf import pdf_text

_OVERFLOWING = """() => [...document.querySelectorAll(
    '[data-testid=stMain], .st-key-board_head, [class*=st-key-board_facts], .st-key-board_side, .st-key-board_bar,'
    + '.st-key-board_time')]
  .filter((area) => area.scrollHeight > area.clientHeight + 1 || area.scrollWidth > area.clientWidth + 1)
  .map((area) => area.className)"""


def create_meeting(page, title, model=None, threshold=None):
    press(page, "New meeting")
    page.get_by_role("textbox", name="Title").fill(title)
    strike(page, "Enter")
    if model:
        choose(page, "Model", model)
    if threshold:
        enter(page, "Threshold", threshold)
    press(page, "Create")


def add_cases(page, *patients):
    for patient in patients:
        choose(page, "Patients to add", patient)
    page.keyboard.press("Escape")
    press(page, "Add to the agenda")


def ask(page, number, question):
    enter(page, f"Question for case {number}", question)


def case_button(page, number, action):
    return page.locator("[class*=st-key-board_item_]").nth(number - 1).get_by_role("button", name=action).last


def change_case(page, number, action):
    """``action`` is Up, Down, Remove or Open. By keyboard."""
    case_button(page, number, action).press("Enter")
    settle(page)


def move(page, key, place):
    """Presses an arrow key, and waits for the case at ``place``, such as "2 / 3"."""
    page.keyboard.press(key)
    expect(page.locator(".board-head .place")).to_have_text(place)
    settle(page)


def title(page):
    return page.locator(".board-head h1")


def decide(page, decision, note=""):
    """Records or corrects, by keyboard alone."""
    strike(page, "d")
    expect(page.get_by_role("textbox", name="Decision")).to_be_focused()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(decision)
    for key in ("ArrowLeft", "ArrowRight", "Tab"):  # arrows move the caret here, and not the slide
        page.keyboard.press(key)
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(note)
    page.keyboard.press("Tab")
    strike(page, "Enter")
    expect(page.get_by_role("dialog")).to_have_count(0)


def paper(page, label):
    """The text of the PDF behind a link, with single spaces, and its number of pages."""
    text = pdf_text(downloaded(page, label))
    return " ".join(text.split()), text.count("\f")


def assert_fits(page):
    """Nothing has to be scrolled to."""
    expect(page.get_by_test_id("stSidebar")).to_be_hidden()
    assert page.evaluate(_OVERFLOWING) == []
