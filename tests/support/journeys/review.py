"""The case review, as a user works it."""

import re

from tests.support.browser import choose, settle


def give_file(page, label, path):
    """Returns when the upload ends, before the page has read it."""
    with page.expect_response(lambda response: response.request.method == "PUT"):
        page.get_by_test_id("stFileUploader").filter(has_text=label).locator("input").set_input_files(path)


def upload_file(page, label, path):
    give_file(page, label, path)
    settle(page)


def drop_folder(page, label, folder):
    box = page.get_by_test_id("stFileUploader").filter(has_text=label).locator("section").bounding_box()
    session, data = page.context.new_cdp_session(page), {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": box["x"] + 20, "y": box["y"] + 20, "data": data})


def upload_series(page, image, mask, modality, series=""):
    of = f", {series}" if series else ""
    upload_file(page, f"Image{of}", image)
    upload_file(page, f"Mask{of}", mask)
    choose(page, f"Modality{of}", modality)


def start_new_case(page):
    page.get_by_text("New case", exact=True).click()
    settle(page)


def field(page, label):
    """In the form, and not the nomogram's field of the same name."""
    return page.get_by_test_id("stTextInput").get_by_label(label)


def type_value(page, label, text):
    field(page, label).fill(text)
    field(page, label).press("Enter")
    settle(page)


def card_risk(page):
    return float(page.locator(".risk-card[data-risk]").get_attribute("data-risk"))


def nomogram_risk(page):
    return float(page.locator(".nomogram .result:not([data-risk=''])").get_attribute("data-risk"))


def shown_risk(page):
    """The exact risk on a page under ``AppTest``, or None while it is withheld."""
    found = [risk for node in page.app.get("html") for risk in re.findall(r'data-risk="(.+?)"', node.value)]
    return float(found[0]) if found else None


def give_series(page, image, mask, modality, series=""):
    """As ``upload_series``, under ``AppTest``."""
    of = f", {series}" if series else ""
    for kind, path in {"Image": image, "Mask": mask}.items():
        if path:
            page.enter(f"{kind}{of}", [(path.name, path.read_bytes(), "application/octet-stream")])
    return page.enter(f"Modality{of}", modality)
