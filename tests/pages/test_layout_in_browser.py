"""Nothing is cut off on a small laptop's screen."""

from playwright.sync_api import expect

from radcore.ui.navigation import PAGES
from tests.support.browser import browser, choose, dashboard, go, open_page, open_tab, press, tab, tick, unfold
from tests.support.layout import SMALL_LAPTOP, cut_off

TABS = {
    "Results": ["ROC and calibration", "Cohort"],
    "Models": ["Nomogram", "Apply to this cohort", "Add a model"],
    "Case review": ["Why", "Similar patients"],
    "Study settings": ["Names"],
}


def test_no_text_or_control_is_cut_off_at_1366_pixels(demo_study, private_workspace):
    study, found = demo_study("testis-nodes-ct"), {}
    with dashboard(private_workspace) as server, browser() as running, tab(running, SMALL_LAPTOP) as page:
        with page.expect_request("**/PlotlyChart*.js"):  # in a pause on Home, which has no chart
            go(page, server.url)
        for title in (entry.title for entry in PAGES.values()):
            open_page(page, title)
            found[title] = cut_off(page)
            for name in TABS.get(title, ()):
                open_tab(page, name)
                found[title, name] = cut_off(page)

        open_page(page, "Features")
        unfold(page, "Extraction settings")
        tick(page, "Change the settings")
        for name in ("Preparation", "Features", "Advanced", "Filters and ring"):
            open_tab(page, name)
            found["Settings", name] = cut_off(page)
        choose(page, "Another filter", "Wavelet")
        press(page, "Add the filter")
        found["Wavelet"] = cut_off(page)
        page.get_by_role("button", name="Excel").last.scroll_into_view_if_needed()
        expect(page.get_by_text("synthetic data")).to_be_in_viewport()

        page.add_style_tag(content="h1 { width: 40px; overflow: hidden; white-space: nowrap }")
        assert "Features" in cut_off(page), "the check sees a fault"
    # The sidebar's picker is narrow, and the name stands whole beside each page's title.
    assert {place: rest for place, cut in found.items() if (rest := set(cut) - {study.name})} == {}
