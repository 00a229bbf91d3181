"""The system's Chromium, through Playwright."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright


@contextmanager
def chromium():
    path = shutil.which("chromium")
    assert path, "Install Chromium, as in: apt-get install chromium"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--no-proxy-server"])
        try:
            yield browser
        finally:
            browser.close()
