"""The system's Chromium, through Playwright."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright


@contextmanager
def chromium():
    path = shutil.which("chromium")
    assert path, "Install Chromium, as in: apt-get install chromium"
    with sync_playwright() as playwright:
        env = os.environ | {"TMPDIR": "/tmp"}  # under a long one, its socket's path does not fit
        browser = playwright.chromium.launch(
            executable_path=path, args=["--no-proxy-server"], env=env
        )
        try:
            yield browser
        finally:
            browser.close()
