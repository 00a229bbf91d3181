import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A script's fault, a breach of the policy or a request to another host fails the test."""
    faults, context = [], browser.new_context()
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
    ours = ("http://127.0.0.1:", "file:", "data:", "blob:")
    page.on("request", lambda asked: asked.url.startswith(ours) or faults.append(asked.url))
    yield page
    context.close()
    assert not faults
