"""A page, open in Chromium."""

import shutil
from contextlib import contextmanager

SMALLEST_TEXT = """Math.min(100, ...[...document.querySelectorAll("svg text")].map(
    (text) => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a))"""


@contextmanager
def chromium_page():
    """It fails if a script on it does."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        surprises = []
        page.on("dialog", surprises.append)
        page.on("pageerror", surprises.append)
        yield page
        assert surprises == []


@contextmanager
def opened(path):
    """A report, once it shows a trial."""
    with chromium_page() as page:
        page.goto(path.as_uri())
        page.locator("#trial h2").wait_for()
        yield page
