"""The page as a person uses it, through WebDriver. Each step waits until it can be taken."""

from selenium.common import (
    ElementClickInterceptedException,
    ElementNotInteractableException,
    StaleElementReferenceException,
)
from selenium.webdriver import ActionChains
from selenium.webdriver.support.wait import WebDriverWait

_NOT_YET = (
    ElementClickInterceptedException,
    ElementNotInteractableException,
    StaleElementReferenceException,
)
_SHOWN = """const [selector, words] = arguments;
return [...document.querySelectorAll(selector)].findLast((each) =>
  each.getClientRects().length && !each.disabled && each.textContent.includes(words));"""
_DRAWN = "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
_ON_TOP = """const { x, y, width, height } = arguments[0].getBoundingClientRect();
return arguments[0].contains(document.elementFromPoint(x + width / 2, y + height / 2));"""


class Page:
    def __init__(self, browser, errors, pictures):
        self.browser = browser
        self.run = browser.execute_script
        self.errors = errors
        self._pictures = pictures

    def until(self, condition, what):
        wait = WebDriverWait(self.browser, 30, 0.05, _NOT_YET)
        return wait.until(lambda _: condition(), f"Waited in vain for {what}")

    def find(self, selector, words=""):
        """The last such element that is drawn and enabled."""
        return self.until(lambda: self.run(_SHOWN, selector, words), (selector, words))

    def sees(self, selector, words=""):
        """It is in the window, and nothing covers it."""
        self.until(lambda: self.run(_ON_TOP, self.find(selector, words)), (selector, words))

    def lacks(self, selector):
        self.until(lambda: not self.run(_SHOWN, selector, ""), f"the end of {selector}")

    def click(self, selector, words=""):
        self.until(lambda: self.find(selector, words).click() or True, (selector, words))

    def type(self, selector, text):
        self.click(selector)
        self.find(selector).send_keys(text)

    def press(self, key, holding=None):
        keys = ActionChains(self.browser)
        if holding:
            keys.key_down(holding).send_keys(key).key_up(holding).perform()
        else:
            keys.send_keys(key).perform()

    def look(self, name):
        """Keep a picture for a person to judge. Nothing may have failed, or be too wide."""
        self.browser.execute_async_script(_DRAWN)
        self.browser.save_screenshot(self._pictures / f"{name}.png")
        assert self.run("return document.documentElement.scrollWidth <= innerWidth"), name
        assert self.errors() == []
