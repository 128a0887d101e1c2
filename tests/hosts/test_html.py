"""The HTML report, in headless Chromium."""

import pytest
from browser import Page
from samples import EXAMPLE, hostile_fleet, run, varied_fleet

from profready.model.finding import Exit
from profready.reports import html
from profready.reports.audit import audit_of
from profready.reports.invocation import Invocation

HOSTS = "[...document.querySelectorAll('tbody th button')].map(each => each.textContent)"


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    file = tmp_path_factory.mktemp("html") / "report.html"
    run("audit", "--from", EXAMPLE, "--output", file)
    return file


@pytest.fixture(scope="module")
def browser(example):
    with Page(example) as page:
        yield page


@pytest.fixture
def page(browser, example):
    browser.open(example)
    yield browser
    assert not browser.seen("Runtime.exceptionThrown", "Log.entryAdded")
    assert len(browser.seen("Network.requestWillBeSent")) == 1


def show(page, file, fleet):
    file.write_text(html.render(audit_of(fleet, Invocation())))
    page.open(file)


def filtered(page, **fields):
    page.js(f"for (const [name, value] of Object.entries({fields})) filters.elements[name].value = value")
    page.js("filters.dispatchEvent(new Event('input'))")
    return page.js(HOSTS)


def test_problems_come_first(page):
    assert page.js("document.querySelector('h1').textContent") == "9 of 14 hosts are ready to profile"
    assert page.js(HOSTS)[:6] == ["gpu03", "gpu05", "gpu07", "gpu10", "pegasus1", "desk1"]


@pytest.mark.parametrize(
    ("fields", "hosts"),
    [
        ({"text": "HARDENING.conf"}, ["gpu03"]),
        ({"group": "workstations", "text": "535."}, ["desk2"]),
        ({"status": "waived"}, ["gpu09"]),
        ({"check": "counters", "status": "pending"}, ["gpu10"]),
        ({"check": "cpu-sampling"}, ["gpu03", "pegasus1", "gpu09"]),
    ],
)
def test_filters(page, fields, hosts):
    assert filtered(page, **fields) == hosts


def test_tiles_and_causes_filter_until_cleared(page):
    page.js("document.querySelector('.tile.exit-1').click()")
    assert len(page.js(HOSTS)) == 5
    page.js("[...document.querySelectorAll('.cause')].find(each => each.textContent.includes('Tegra')).click()")
    assert page.js(HOSTS) == ["pegasus1", "orin1"]
    page.js("filters.reset(); new Promise(done => setTimeout(done))")
    assert len(page.js(HOSTS)) == 14


@pytest.mark.parametrize(
    ("cell", "shown"),
    [
        ("gpu03, cpu-sampling", ["/etc/sysctl.d/zzz-hardening.conf, changed 20", "kernel.perf_event_paranoid = 3"]),
        ("gpu05, counters", ["apply INVENTORY --check counters", "write /etc/modprobe.d/zz-profready.conf"]),
    ],
)
def test_a_cell_opens_its_evidence_and_fix(page, cell, shown):
    page.js(f"""document.querySelector('[aria-label^="{cell}"]').click()""")
    details = page.js("document.querySelector('dialog[open]').innerText")
    assert all(text in details for text in shown), details


def test_hostile_text_stays_text(page, tmp_path):
    show(page, tmp_path / "hostile.html", hostile_fleet())
    for place in range(page.js("document.querySelectorAll('tbody button').length")):
        page.js(f"details.close(); document.querySelectorAll('tbody button')[{place}].click()")
        seen = page.js("document.querySelector('header').innerText + document.querySelector('main').innerText")
        seen += page.js("details.innerText")
        assert page.js("[window.hacked, document.images.length, document.scripts.length]") == [None, 0, 2]
        assert "<img src=x" in seen and "{{7*7}}" in seen and not {"\u202e", "\x1b"} & set(seen)


def test_5000_hosts_are_drawn_a_page_at_a_time_and_all_searched(page, tmp_path):
    fleet = varied_fleet(5000)
    show(page, tmp_path / "large.html", fleet)
    assert len(page.js(HOSTS)) == 200
    assert page.js(HOSTS)[:125] == [host.name for host in fleet if host.exit is Exit.TROUBLE]
    assert page.js("new Set([...document.querySelectorAll('.cause .tag')].map(tag => tag.textContent)).size") == 4
    page.js("more.click()")
    assert len(page.js(HOSTS)) == 400
    assert filtered(page, text="gpu4999") == ["gpu4999"]
    assert (tmp_path / "large.html").stat().st_size < 3 << 20
