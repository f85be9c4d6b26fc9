"""The server's page and a notebook's drawing, in Chromium."""

import shutil

import pytest

from tests.integrations.server.processes import serving

pytestmark = [pytest.mark.browser, pytest.mark.slow, pytest.mark.xdist_group("browser")]

MARKUP = "</textarea><img src=x onerror=\"document.title='ran'\"> &amp;"


@pytest.fixture(scope="module")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("chromium and chromedriver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    # Chromium's sandbox cannot start as root, as in a container. The last flag keeps it off the network.
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--no-proxy-server"):
        options.add_argument(flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        driver.implicitly_wait(30)
        yield driver


def find(browser, selector):
    return browser.find_element("css selector", selector)


def texts_of(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(element => element.innerText)"
    return browser.execute_script(script, selector)


def test_pasted_text_comes_back_marked_and_stays_text(browser, ner_model, tagger):
    text = f"\n😀 Ada Lovelace left London.\n\n{MARKUP}"
    entities = tagger.tag_text(text).entities
    assert [entity.text for entity in entities[:2]] == ["Ada Lovelace", "London"]
    with serving(ner_model) as server:
        browser.get(f"http://127.0.0.1:{server.port}/")
        browser.execute_script("arguments[0].value = arguments[1]", find(browser, "textarea"), text)
        find(browser, "button").click()
        assert find(browser, "mark").is_displayed()
    assert texts_of(browser, "mark") == [f"{one.text} {one.label} {one.confidence:.2f}" for one in entities]
    assert texts_of(browser, "td:first-child") == [one.text for one in entities]
    assert find(browser, "textarea").get_property("value") == text
    assert (browser.title, texts_of(browser, "img, script, input")) == ("crfdm", [])
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0


def test_the_page_asks_for_the_token(browser, ner_model):
    with serving(ner_model, "sesame") as server:
        browser.get(f"http://127.0.0.1:{server.port}/")
        find(browser, "textarea").send_keys("We flew to Oslo.")
        find(browser, "input").send_keys("wrong\n")
        assert find(browser, "[role=status]").text == "That token is wrong."
        find(browser, "input").send_keys("sesame\n")
        assert find(browser, "mark").text.startswith("Oslo LOC")


def test_a_drawing_needs_no_style_sheet_and_stays_text(browser, tagger, tmp_path):
    page = tmp_path / "cell.html"
    page.write_text(tagger.tag_text(["We flew to Oslo.", MARKUP])._repr_html_(), "utf-8")
    browser.get(page.as_uri())
    assert find(browser, "mark").value_of_css_property("background-color").endswith(", 0.35)")
    assert find(browser, "li").text.startswith("We flew to Oslo LOC")
    assert (browser.title, texts_of(browser, "img")) == ("", [])
