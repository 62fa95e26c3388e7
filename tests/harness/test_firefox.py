"""The pages in Firefox, held against what Chromium shows of them."""

import gc
import shutil

import pytest
from marionette_driver import By, Wait
from marionette_driver.marionette import Marionette

from support.browser import SMALLEST_TEXT, chromium_page
from support.manual import ROOT
from support.runs import abio

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = pytest.mark.skipif(
    not (FIREFOX and shutil.which("chromium")), reason="needs Firefox and Chromium"
)

WORDS = 'document.querySelector("main").textContent'
MARKS = 'document.querySelectorAll("main svg *, main img").length'


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    folder = tmp_path_factory.mktemp("firefox")
    options = {"workspace": str(folder), "gecko_log": str(folder)}
    browser = Marionette(bin=FIREFOX, headless=True, port=0, **options)
    browser.start_session()
    yield browser
    browser.cleanup()
    # Its finalisers fail if they are left until Python exits.
    browser.instance = None
    gc.collect()


@pytest.fixture(scope="module")
def chromium():
    with chromium_page() as page:
        yield page


def show(firefox, path, width):
    """In a frame, since Firefox's window cannot be as narrow as a telephone."""
    holder = path.with_name("holder.html")
    holder.write_text(f'<iframe src="{path.name}" style="width: {width}px; height: 800px">')
    firefox.switch_to_frame()
    firefox.navigate(holder.as_uri())
    firefox.switch_to_frame(0)


def value(firefox, expression):
    return firefox.execute_script(f"return {expression}")


@pytest.mark.parametrize("run", ["lab-run", "theorize-run", "society-run"])
def test_a_report_shows_the_same_and_fits_a_telephone(run, firefox, chromium, tmp_path):
    assert abio("report", ROOT / "tests/fixtures" / run, "--out", tmp_path, "--workers", 1) == 0
    chromium.set_viewport_size({"width": 390, "height": 800})
    chromium.goto((tmp_path / "report.html").as_uri())
    chromium.locator("#list tbody tr").last.click()
    chromium.locator("#list tbody tr.chosen:last-child").wait_for()

    show(firefox, tmp_path / "report.html", 390)
    Wait(firefox, 60).until(lambda _: firefox.find_elements(By.CSS_SELECTOR, "#trial h2"))
    firefox.find_element(By.CSS_SELECTOR, "#list tbody tr:last-child td").click()
    Wait(firefox, 60).until(lambda _: value(firefox, WORDS) == chromium.evaluate(WORDS))
    assert value(firefox, MARKS) == chromium.evaluate(MARKS) > 0
    assert value(firefox, "document.documentElement.scrollWidth") <= 390
    assert value(firefox, SMALLEST_TEXT) >= 9


def test_a_board_fits_a_telephone(firefox, tmp_path):
    agents = ["--agent", f"{'a-very-long-name-' * 4}=idle", "--agent", "biggest"]
    assert abio("run", "mini-v0", *agents, "--out", tmp_path / "run", "--workers", 1) == 0
    address = ["--address", f"https://example.org/{'long' * 30}"]
    assert abio("leaderboard", tmp_path / "run", "--out", tmp_path, *address) == 0
    show(firefox, tmp_path / "index.html", 390)
    assert value(firefox, "document.documentElement.scrollWidth") <= 390
    plot = 'document.querySelector("#leaderboard img")'
    assert value(firefox, f"{plot}.clientWidth / {plot}.naturalWidth") > 0.85
