"""A real browser that reaches only loopback."""

import os
import shutil

from harness import eventually
from selenium import webdriver


def open_browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ["--headless=new", "--no-proxy-server", "--disable-background-networking", "--window-size=1240,1000"]:
        options.add_argument(flag)
    # Nothing but loopback resolves, so the browser's own services reach nobody.
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


def shown(browser, selector):
    """Read in one step, since the page is drawn anew each second."""
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
    )


def visit(browser, daemon):
    browser.get(f"http://{daemon.started['http']}/")
    eventually(lambda: shown(browser, "#state") == ["serving"])
