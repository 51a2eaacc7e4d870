"""Using the contour editor. Places are in millimetres from the middle of a pane, to the right and down."""

from playwright.sync_api import expect

from tests.support.browser import settle


def pane(page, plane="Axial", index=0):
    return page.locator(f".editor .pane[data-plane='{plane}']").nth(index)


def idle(page):
    """Waits until the server has answered every tool and kept every edit, and the page has followed."""
    page.evaluate("() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    expect(page.locator(".editor")).to_have_attribute("aria-busy", "false")
    settle(page)


def pixel(pane, place):
    box, field = pane.bounding_box(), pane.evaluate("pane => pane.getRootNode().viewer.view.field")
    scale = min(box["width"], box["height"]) / field
    return box["x"] + box["width"] / 2 + place[0] * scale, box["y"] + box["height"] / 2 + place[1] * scale


def use(page, name):
    page.locator(".editor").get_by_role("button", name=name, exact=True).click()
    idle(page)


def drag(pane, *places):
    mouse = pane.page.mouse
    pane.scroll_into_view_if_needed()
    first, *rest = (pixel(pane, place) for place in places)
    mouse.move(*first)
    mouse.down()
    for point in rest:
        mouse.move(*point, steps=3)
    mouse.up()


def draw(page, tool, pane, *places):
    use(page, tool)
    drag(pane, *places)
    idle(page)


def status(page):
    return page.locator(".editor .status")


def opened(page):
    """Waits until an editor has its whole scan."""
    page.locator(".editor[data-loaded]").wait_for()
    idle(page)


def draft_on(page):
    """What the editor of a page under ``AppTest`` draws in, or None while it has none."""
    shown = any("/contour/" in str(node.proto) for node in page.app.get("bidi_component"))
    return page.app.session_state["memo"]["contour editor"][1].draft if shown else None
