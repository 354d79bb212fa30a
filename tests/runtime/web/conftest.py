import pytest
from playwright.sync_api import expect

from tests.runtime.web.browser import CHROMIUM, PHONE, chromium

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(viewport=PHONE), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors
