"""The pages of `tag`, `eval`, `audit` and the server, and a notebook's drawing, in Chromium."""

import json
import os
import shutil
from itertools import combinations

import numpy as np
import pytest

import crfdm
from crfdm.base.limits import REQUEST_BYTES
from crfdm.cli.main import main
from tests.integrations.server.processes import serving

pytestmark = [pytest.mark.browser, pytest.mark.slow, pytest.mark.xdist_group("browser")]

MARKUP = "</textarea><img src=x onerror=\"document.title='ran'\"> &amp;"
ODD_TEXT = f"Oslo\r\n\u2067שלום\u2069\x0c a\rb \x1b\x85 \u202eend\n  two  spaces {MARKUP} {'long' * 60}"
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --disable-dev-shm-usage --no-proxy-server"""
TAB, ENTER = "\ue004", "\ue007"

# Each element that has text, with its colour and its background as they are drawn.
COLOURS = """
const context = document.createElement('canvas').getContext('2d', {willReadFrequently: true});
const drawn = colours => {
  for (const colour of colours) { context.fillStyle = colour; context.fillRect(0, 0, 1, 1) }
  return [...context.getImageData(0, 0, 1, 1).data].slice(0, 3) };
const probe = document.body.appendChild(document.createElement('i'));
probe.style.color = 'Canvas';
const behind = one => one
  ? [...behind(one.parentElement), getComputedStyle(one).backgroundColor]
  : [getComputedStyle(probe).color];
return [...document.querySelectorAll(arguments[0])]
  .filter(one => [...one.childNodes].some(node => node.nodeType == Node.TEXT_NODE && node.data.trim()))
  .map(one => [drawn([...behind(one), getComputedStyle(one).color]), drawn(behind(one))]);
"""
# How far from the left each of some strings is drawn.
LEFTS = """
const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), nodes = [];
while (walker.nextNode()) nodes.push(walker.currentNode);
return arguments[0].map(word => {
  const node = nodes.find(one => one.data.includes(word)), range = new Range();
  range.setStart(node, node.data.indexOf(word));
  range.setEnd(node, node.data.indexOf(word) + word.length);
  return range.getBoundingClientRect().left });
"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("chromium and chromedriver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in (*FLAGS.split(), f"--user-data-dir={tmp_path_factory.mktemp('profile')}"):
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # The sandbox cannot start as root.
        options.add_argument("--no-sandbox")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        driver.implicitly_wait(30)
        yield driver


@pytest.fixture(scope="module")
def pages(ner_model, demo_folder, tmp_path_factory):
    """The address of each command's page, for files with long names and long words."""
    folder = tmp_path_factory.mktemp("a_folder_with_a_long_name")
    records = [
        {
            "text": f"{name} flew to Oslo, {'far' * 30}, נסע אל ירושלים",
            "label": [[0, 3, label], [4, 8, "VERB"], [12, 16, "LOC"]],
        }
        for name, label in [("Ada", "PER")] * 9
        + [("Ada", "A_LONG_TYPE" * 6), ("IBM", "ORG"), ("IBM", "MISC")]
    ]
    gold = folder / "gold.jsonl"
    gold.write_text("".join(json.dumps(record) + "\n" for record in records))
    commands = {
        "tag": ["tag", "-m", ner_model, gold, "-o"],
        "eval": ["eval", "-m", ner_model, demo_folder / "test.conll", "--html"],
        "eval of spans": ["eval", "-m", ner_model, gold, "--html"],
        "audit": ["audit", gold, "-o"],
    }
    for name, words in commands.items():
        assert main([*map(str, words), str(folder / f"{name}.html")]) == 0
    return {name: (folder / f"{name}.html").as_uri() for name in commands}


@pytest.fixture
def show(browser, tmp_path):
    """show(text, {"Oslo": "LOC"}) opens the page of a text with these entities, or its drawing."""

    def open_page(text, labels, fragment=False):
        places = {name: text.index(name) for name in labels}
        entities = [crfdm.Entity(at, at + len(name), name, labels[name], 0.5) for name, at in places.items()]
        page = crfdm.TaggedText(text, entities, [], []).to_html(fragment=fragment)
        (tmp_path / "page.html").write_bytes(('<meta charset="utf-8">' * fragment + page).encode())
        browser.get((tmp_path / "page.html").as_uri())

    view(browser, 1200, "light")
    return open_page


def view(browser, width, scheme):
    size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})


def press(browser, *keys):
    from selenium.webdriver import ActionChains

    ActionChains(browser).send_keys(*keys).perform()


def xyz_of(browser, selector):
    """For each element, its text's colour and its background in CIE XYZ, where white is (1, 1, 1)."""
    rgb = np.array(browser.execute_script(COLOURS, selector)) / 255
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    primaries = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
    return linear @ primaries.T / primaries.sum(axis=1)


def assert_legible_on_a_phone(browser):
    """WCAG asks for a contrast of 4.5."""
    browser.execute_script("for (const one of document.querySelectorAll('details')) one.open = true")
    for scheme in ("light", "dark"):
        view(browser, 390, scheme)
        luminance = xyz_of(browser, "body *")[..., 1] + 0.05
        assert (luminance.max(axis=1) / luminance.min(axis=1)).min() >= 4.5
        assert (np.median(luminance[:, 1]) > 0.5) == (scheme == "light")
        widths = "return [document.documentElement.scrollWidth, document.documentElement.clientWidth]"
        assert len(set(browser.execute_script(widths))) == 1


def find(browser, selector):
    return browser.find_element("css selector", selector)


def texts_of(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(element => element.innerText)"
    return [text.replace("\xa0", " ") for text in browser.execute_script(script, selector)]


@pytest.mark.parametrize("fragment", [False, True])
def test_the_text_is_unchanged(browser, show, fragment):
    show(ODD_TEXT, {"Oslo": "LOC", "שלום": "PER"}, fragment)
    browser.execute_script("for (const one of document.querySelectorAll('small')) one.remove()")
    assert find(browser, "p, div").get_property("textContent") == ODD_TEXT


def test_a_copy_of_the_text_has_no_labels(browser, show):
    show("We flew to Oslo.", {"Oslo": "LOC"})
    copy = "getSelection().selectAllChildren(document.querySelector('p')); return getSelection().toString()"
    assert browser.execute_script(copy) == "We flew to Oslo."


@pytest.mark.parametrize("fragment", [False, True])
@pytest.mark.parametrize(
    ("text", "labels", "from_the_left"),
    [
        ("English first.\nسافر محمد إلى Oslo!", {"محمد": "PER"}, "! Oslo إلى PER محمد سافر"),
        ("שלום לך.\nWe met דוד 3 times", {"דוד": "PER"}, "met PER דוד 3 times"),
        ("English first.\nדוד (CEO) נסע!", {"דוד": "PER"}, "! נסע CEO PER דוד"),
        ("הוא קנה Microsoft Office אתמול", {"Microsoft": "ORG"}, "אתמול Microsoft ORG Office קנה"),
        (
            "She wrote דוד נסע לחיפה today",
            {"דוד": "PER", "לחיפה": "LOC"},
            "wrote LOC לחיפה נסע PER דוד today",
        ),
    ],
    ids=["Arabic after English", "a number", "a name first", "English in Hebrew", "Hebrew in English"],
)
def test_words_are_drawn_in_their_order(browser, show, text, labels, from_the_left, fragment):
    show(text, labels, fragment)
    lefts = browser.execute_script(LEFTS, from_the_left.split())
    assert lefts == sorted(lefts)


def test_labels_have_distinct_and_legible_colours(browser, show):
    labels = ["PER", "ORG", "LOC", "MISC", "DATE", "TIME", "GPE", "NORP", "LAW"]
    show(" ".join(labels), {label: label for label in labels})
    assert_legible_on_a_phone(browser)
    for scheme in ("light", "dark"):
        view(browser, 1200, scheme)
        x, y, z = np.cbrt(xyz_of(browser, "mark")[:, 1]).T
        lab = np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])
        assert min(np.linalg.norm(one - other) for one, other in combinations(lab, 2)) > 20


@pytest.mark.parametrize("name", ["tag", "eval", "eval of spans", "audit"])
def test_a_page_is_legible_on_a_phone(browser, pages, name):
    browser.get(pages[name])
    assert texts_of(browser, "mark")
    assert_legible_on_a_phone(browser)


def test_the_keyboard_follows_each_link_and_unfolds_examples(browser, pages):
    view(browser, 1200, "light")
    browser.get(pages["eval of spans"])
    links = browser.find_elements("css selector", "a")
    assert len(links) > 3
    for link in links:
        link.send_keys(ENTER)
        assert find(browser, ":target").text.startswith(link.text)
    links[3].send_keys(ENTER)
    press(browser, TAB, ENTER)
    assert find(browser, "#cause-1 ~ details").get_property("open")


def test_pasted_text_comes_back_marked_and_stays_text(browser, ner_model, tagger):
    text = f"\n😀 Ada Lovelace left London.\n\n\x0c\u2067שלום\u2069 {MARKUP} {'long' * 60}"
    entities = tagger.tag_text(text).entities
    assert [entity.text for entity in entities[:2]] == ["Ada Lovelace", "London"]
    with serving(ner_model) as server:
        browser.get(f"http://127.0.0.1:{server.port}/")
        browser.execute_script("arguments[0].value = arguments[1]", find(browser, "textarea"), text)
        press(browser, TAB, TAB, ENTER)
        assert find(browser, "mark").is_displayed()
    assert texts_of(browser, "mark") == [f"{one.text} {one.label} {one.confidence:.2f}" for one in entities]
    assert texts_of(browser, "td:first-child") == [one.text for one in entities]
    assert find(browser, "textarea").get_property("value") == text
    assert (browser.title, texts_of(browser, "img, script, input")) == ("crfdm", [])
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert_legible_on_a_phone(browser)


def test_the_page_asks_for_the_token(browser, ner_model):
    with serving(ner_model, "sesame") as server:
        browser.get(f"http://127.0.0.1:{server.port}/")
        find(browser, "textarea").send_keys("We flew to Oslo.")
        find(browser, "input").send_keys("wrong\n")
        assert find(browser, "[role=status]").text == "That token is wrong."
        find(browser, "input").send_keys("sesame \n")
        assert find(browser, "mark").text.startswith("Oslo LOC")
        assert "sesame" not in browser.page_source


def test_a_text_that_is_too_long_gets_the_form_with_a_message(browser, ner_model):
    with serving(ner_model) as server:
        browser.get(f"http://127.0.0.1:{server.port}/")
        fill = "const box = arguments[0]; box.hidden = true; box.value = 'a '.repeat(arguments[1])"
        browser.execute_script(fill, find(browser, "textarea"), REQUEST_BYTES)
        find(browser, "button").click()
        assert find(browser, "[role=status]").text.endswith("send the text in parts.")
        assert find(browser, "textarea").is_displayed()


def test_a_drawing_needs_no_style_sheet_and_stays_text(browser, tagger, tmp_path):
    page = tmp_path / "cell.html"
    page.write_text(tagger.tag_text(["We flew to Oslo.", MARKUP])._repr_html_(), "utf-8")
    browser.get(page.as_uri())
    assert find(browser, "mark").value_of_css_property("background-color").endswith(", 0.4)")
    assert find(browser, "li").text.startswith("We flew to Oslo LOC")
    assert (browser.title, texts_of(browser, "img")) == ("", [])
