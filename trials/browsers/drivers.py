"""Starting Firefox and WebKitGTK, each with a scratch profile and no way out but loopback."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.common.proxy import Proxy

_MOUSE, _FINGER = 6, 1  # Firefox's bits for a fine pointer that hovers, and for a coarse one.
_ERRORS = """if (!window.errors) {
  window.errors = [];
  addEventListener("error", ({ message }) => errors.push(message));
  addEventListener("unhandledrejection", ({ reason }) => errors.push(String(reason)));
  addEventListener("securitypolicyviolation", ({ blockedURI }) => errors.push(blockedURI));
}
return window.errors;"""


@contextmanager
def firefox(folder, width, height):
    """Give the driver, and a function that lists the console's errors."""
    options = webdriver.FirefoxOptions()
    options.binary_location = _program("firefox-esr", "firefox", package="Debian's firefox-esr")
    driver = _program("geckodriver", package="conda-forge's geckodriver")
    options.add_argument("-headless")
    options.enable_bidi = True
    options.set_preference("ui.primaryPointerCapabilities", _FINGER if width < height else _MOUSE)
    options.set_preference("network.proxy.failover_direct", False)
    options.set_preference("network.proxy.allow_bypass", False)
    service = webdriver.FirefoxService(driver, env=_environment(folder))
    errors = []
    with _dead_proxy() as options.proxy, webdriver.Firefox(options, service) as browser:
        browser.script.add_javascript_error_handler(lambda entry: errors.append(entry.text))
        browser.script.add_console_message_handler(
            lambda entry: entry.level == "error" and errors.append(entry.text)
        )
        # Its window cannot be as narrow as a phone.
        browser.browsing_context.set_viewport(
            context=browser.current_window_handle, viewport={"width": width, "height": height}
        )
        yield browser, errors.copy


@contextmanager
def webkit(folder, width, height, popovers=True):
    """As `firefox`, but with no console: errors are heard from when a page is first asked."""
    driver = _program("WebKitWebDriver", package="Debian's webkit2gtk-driver")
    options = webdriver.WebKitGTKOptions()
    options.binary_location = str(next(Path("/usr/lib").glob("*/webkit*/MiniBrowser")))
    options.add_argument("--automation")
    if not popovers:
        options.add_argument("--features=-PopoverAttribute")
    # As it comes, the toolbar is wider than a phone.
    (styles := folder / ".config/gtk-3.0").mkdir(parents=True)
    (styles / "gtk.css").write_text("* { min-width: 0; padding: 0; margin: 0; }")
    with _display() as display, _dead_proxy() as options.proxy:
        service = webdriver.WebKitGTKService(
            driver, env=_environment(folder) | {"DISPLAY": display}
        )
        with webdriver.WebKitGTK(options, service) as browser:
            assert browser.execute_script("return 'popover' in document.body") == popovers
            frame = browser.execute_script("return outerHeight - innerHeight")
            browser.set_window_size(width, height + frame)
            yield browser, lambda: browser.execute_script(_ERRORS)


def _program(*names, package):
    found = next(filter(None, map(shutil.which, names)), None)
    return found or pytest.skip(f"{names[0]} is not on the PATH. Install {package}.")


def _environment(folder):
    return {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8"}


@contextmanager
def _dead_proxy():
    """A port of ours that takes no connection, for all that is not meant for loopback."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{held.getsockname()[1]}"
        yield Proxy({"httpProxy": address, "sslProxy": address, "noProxy": ["127.0.0.1"]})


@contextmanager
def _display():
    xvfb = _program("Xvfb", package="Debian's xvfb")
    command = [xvfb, "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1600x1200x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()
