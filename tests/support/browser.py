"""A report, open in Chromium."""

import shutil
from contextlib import contextmanager


@contextmanager
def opened(path):
    """The page, once it shows a trial. It fails if a script on it does."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        surprises = []
        page.on("dialog", surprises.append)
        page.on("pageerror", surprises.append)
        page.goto(path.as_uri())
        page.locator("#trial h2").wait_for()
        yield page
        assert surprises == []
