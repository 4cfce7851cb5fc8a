import pytest
from selenium.webdriver import Keys
from selenium.webdriver.support.wait import WebDriverWait

from streamart.observe.monitor import Monitor
from tests.observe.watched import SPEC, TOPICS, Watched
from tests.observe.web.chromium import chromium, emulate

MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>'
IDS = "#rows .id"


@pytest.fixture(scope="module")
def running_browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(running_browser):
    running_browser.get_log("browser")
    emulate(running_browser, 1400, 1000)
    yield Page(running_browser)
    running_browser.get("about:blank")


class Page:
    def __init__(self, browser):
        self.browser, self.open, self.run = browser, browser.get, browser.execute_script

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())"
        return self.run(script + ".map(e => e.textContent)", selector)

    def shows(self, selector, *texts):
        wait = WebDriverWait(self.browser, 20, poll_frequency=0.05)
        wait.until(lambda _: self.texts(selector) == list(texts), f"{selector} does not show {texts}")


def tags(ids):
    return [f"#{each}" for each in ids]


def test_paging_sorting_searching_and_filtering(page, watched):
    watched.found(*(f"{'disk' if n % 10 == 0 else 'user'} event" for n in range(30)))
    watched.tally({n: n + 1 for n in range(30)})
    watched.edit("mute", 10)
    page.open(watched.url)
    page.shows(IDS, *tags(range(29, 4, -1)))
    page.find("#next").click()
    page.shows(IDS, *tags(range(4, -1, -1)))
    page.shows("#range", "26\N{EN DASH}30 of 30")
    page.find("th [value=count]").click()
    page.shows(IDS, *tags(range(25)))
    page.find("#search").send_keys("disk")
    page.shows(IDS, "#0", "#10", "#20")
    page.find("#filters [value=muted]").click()
    page.shows(IDS, "#10")
    page.find("#search").send_keys("x")
    page.shows("#empty", "No category matches.")
    assert page.browser.get_log("browser") == []


def test_a_category_opens_with_its_template_and_edits(page, watched):
    watched.found("a", "b", "disk <*> is full")
    watched.tally({2: 1234})
    watched.edit("name", 2, name="disks")
    watched.edit("pin", 2)
    watched.edit("merge", 0, into=2)
    watched.wait()
    page.open(watched.url)
    page.shows(IDS, "#2", "#0", "#1")
    page.find("#rows .what").click()
    page.shows("#detail-title, #detail-badges, #examples li", "disks #2", "pinned", "disk <*> is full")
    assert page.texts("#detail-facts dd")[0] == "1,234"
    lit = page.run("""
        const canvas = document.getElementById("template"), cell = canvas.width / 32;
        const at = bit => canvas.getContext("2d").getImageData(bit % 32 * cell, (bit >> 5) * cell, 1, 1);
        return [...Array(1024).keys()].filter(bit => at(bit).data[3] === 255);
    """)
    assert lit == [6, 7, 8]
    page.find("#detail-facts a").click()
    page.shows("#detail-badges", "merged into #2")
    watched.edit("retire", 0)
    page.shows("#detail-gone", "This category has retired, or does not exist yet.")
    page.find("body").send_keys(Keys.ESCAPE)
    page.shows("#detail")


def test_the_page_follows_a_worker_from_start_to_end(page):
    with Monitor(SPEC, TOPICS, "127.0.0.1", 0, None) as monitor:
        page.open(monitor.url)
        page.shows("#status", "Starting")
        watched = Watched(monitor)
        page.shows("#status, #empty", "Live", "No categories yet. They appear as events arrive.")
        watched.found("first", "second")
        watched.tally({0: 5000})
        page.shows("#newest .code", "second", "first")
        page.shows(".notice b", "One category takes all.")
    page.shows("#status", "Unreachable")


def test_event_text_is_shown_as_text(page, watched):
    watched.found(MARKUP + "\N{RIGHT-TO-LEFT OVERRIDE}")
    watched.edit("name", 0, name=MARKUP)
    page.open(watched.url + "/#0")
    page.shows("#examples li, #rows b", MARKUP, MARKUP + "\\u202e")
    assert page.run("return document.querySelectorAll('main img, main script').length") == 0
    assert page.browser.title == "group · streamart"


def test_a_browser_gets_in_with_the_token(page, serve):
    watched = Watched(serve(token="secret"))
    watched.found("event")
    page.open(watched.url.replace("//", "//anyone:secret@") + "/#0")
    page.shows("#examples li", "event")
    page.find("#close").click()
    page.shows("#detail")


@pytest.mark.parametrize("width, scheme", [(340, "dark"), (800, "light"), (1200, "dark")])
def test_long_text_fits_any_screen_in_either_scheme(page, watched, width, scheme):
    watched.found("x" * 300)
    watched.edit("name", 0, name="n" * 100)
    emulate(page.browser, width, 800, scheme)
    page.open(watched.url + "/#0")
    page.shows(IDS, "#0")
    overflowing = (
        "return [...document.querySelectorAll('html, #detail')].filter(e => e.scrollWidth > e.clientWidth)"
    )
    assert page.run(overflowing) == []
    background = page.run(
        "return getComputedStyle(document.documentElement).backgroundColor.match(/\\d+/)[0]"
    )
    assert (int(background) < 128) == (scheme == "dark")
