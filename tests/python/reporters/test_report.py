"""The report, opened from disk in headless Chromium."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from made_up_history import CARD, add_nights, steady
from support import perf

FILE = Path("history.sqlite")
MARKUP = "<img src=x onerror=alert(1)></script>&amp;"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def open_report(browser):
    problems, context = [], browser.new_context(offline=True, color_scheme="light")

    def opened():
        perf("report", "-o", "site")
        page = context.new_page()
        for event in ("pageerror", "requestfailed", "dialog"):
            page.on(event, problems.append)
        page.on("request", lambda r: r.url.startswith("file:") or problems.append(r))
        page.goto(Path("site/index.html").absolute().as_uri())
        return page

    yield opened
    context.close()
    assert problems == []


def usual_history():
    cases = {f"copy/{v}/float/{2**power}": steady for v in ("tuned", "cub") for power in (10, 20)}
    cases["sort/tuned/uint/4096"] = lambda night: (1.2 if night >= 20 else 1, 1)
    add_nights(FILE, 30, cases)


def test_regressions_come_first_with_interval_command_and_change_point(open_report):
    usual_history()
    card = open_report().locator("section").first.locator("article")
    expect(card).to_have_count(1)
    for text in (
        "slower sort/tuned/uint/4096",
        "at 95%, lockstep",
        "perf.py check sort",
        "commits 0013",
    ):
        expect(card).to_contain_text(text)
    expect(card.locator("svg")).to_have_count(2)
    expect(card.locator(".mark.worse").first).to_contain_text("+20.")
    card.locator("svg").first.hover()
    expect(card.locator("figcaption").first).to_contain_text("driver 1.0")


def test_a_sweep_has_peers_baseline_and_ceiling(open_report):
    usual_history()
    sweep = open_report().locator(".sweep")
    sweep.scroll_into_view_if_needed()
    expect(sweep.locator(".solid")).to_have_count(2)
    expect(sweep.locator(".dashed")).to_have_count(2)
    expect(sweep.locator(".level")).to_have_text("copy bandwidth")


def test_filter_theme_and_opening_a_case(open_report):
    usual_history()
    page = open_report()
    page.fill("#filter", "COPY cub")
    expect(page.locator("#cases tbody tr:visible")).to_have_count(2)
    expect(page.locator("#regressions article")).to_be_hidden()
    page.locator("#cases button:visible").first.click()
    expect(page.locator("#cases svg")).to_have_count(2)
    page.fill("#filter", "no such thing")
    expect(page.locator("#no-match")).to_be_visible()
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.click("#theme")
    assert page.evaluate(background) != light


def test_names_stay_text(open_report):
    name = MARKUP.replace("/", "")
    cases = {f"{name}/{name}/float/{size}": lambda night: (2, 1) for size in (1, 2)}
    add_nights(FILE, 2, cases, lambda night: replace(CARD, site=MARKUP, driver=MARKUP))
    page = open_report()
    expect(page.locator("#regressions article").first).to_contain_text(MARKUP)
    page.locator(".sweep").scroll_into_view_if_needed()
    expect(page.locator(".sweep figcaption")).to_contain_text(name)
    expect(page.locator("img")).to_have_count(0)


def test_a_slow_node_is_pointed_out_among_its_identical_peers(open_report):
    for site, name, speed in [
        ("a", "Card", 1),
        ("b", "Card", 1.01),
        ("c", "Card", 1.15),
        ("d", "Old", 3),
    ]:
        cases = {f"copy/tuned/float/{size}": lambda night, s=speed: (1, s) for size in (1, 2, 3)}
        card = replace(CARD, site=site, name=name)
        add_nights(FILE, 3, cases, lambda night, card=card: card)
    page = open_report()
    expect(page.locator(".slow-node h3")).to_have_text(["slow node c"])
    expect(page.locator("#devices th")).to_have_count(5)


def test_500_cases_and_1000_nights_load_only_what_is_shown(open_report):
    names = [f"work{i % 50}/tuned/float/{2 ** (10 + i // 50)}" for i in range(500)]
    add_nights(FILE, 1000, dict.fromkeys(names[7::50], steady))
    add_nights(FILE, 3, dict.fromkeys(names, steady))
    page = open_report()
    assert Path("site/index.html").stat().st_size < 1 << 20
    expect(page.locator("#cases tbody tr")).to_have_count(500)
    page.fill("#filter", "work7/ 2048")
    page.locator("#cases button:visible").click()
    expect(page.locator("#cases svg")).to_have_count(2)
    expect(page.locator("script[src^=series]")).to_have_count(1)
