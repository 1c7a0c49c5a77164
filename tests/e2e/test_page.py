"""The daemon's page, in a real browser."""

import http.client
import shutil
import subprocess
from urllib.parse import quote, urlsplit

import pytest
from api import Api, eventually
from ci_project import A, job_of
from harness import ASSAYD, Daemon
from selenium import webdriver

HOSTILE = "<img src=x onerror=\"document.title='ran'\">"


@pytest.fixture(scope="module")
def browser():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if program is None or driver is None:
        pytest.skip("needs Chromium and its driver, which Ubuntu has only as a snap")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in ("headless", "no-sandbox", "disable-gpu", "disable-background-networking"):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as running:
        yield running


def shows(browser, text, within="body"):
    script = "return document.querySelector(arguments[0])?.innerText ?? ''"
    eventually(lambda: text in browser.execute_script(script, within))


def click(browser, selector):
    script = "const found = document.querySelector(arguments[0]); found?.click(); return !!found"
    eventually(lambda: browser.execute_script(script, selector))


def test_from_the_host_to_a_report_and_a_history(browser, ci):
    ci.run(branch="main", commit="good")
    job = job_of(ci.run(branch=HOSTILE, commit="bad", link="javascript:alert(1)", broken="a"))
    browser.get(ci.daemon.page)
    shows(browser, "in service", "#grid")
    shows(browser, HOSTILE, "#cases")
    assert not browser.find_elements("css selector", "img, a[href^=javascript]")

    click(browser, f"a[href$='{job}']")
    shows(browser, "Failed", "h1")
    shows(browser, "new: it passed on main at good")
    shows(browser, HOSTILE, "#hosts")
    click(browser, "a[href^=history]")
    shows(browser, A, "h1")
    shows(browser, "bad", "#grid")
    click(browser, "a[title='branch=main']")
    shows(browser, "Only jobs with branch=main")
    assert len(browser.find_elements("css selector", ".strip a")) == 1
    browser.get(f"{ci.daemon.page}?label=branch=main")
    shows(browser, "good", "#cases")
    browser.get(f"{ci.daemon.page}job?id={job[:8]}")
    shows(browser, "Failed", "h1")
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []


def test_the_views_update_by_themselves(browser, ci):
    browser.get(ci.daemon.page)
    shows(browser, "No job of yours", "#groups")
    api = Api(ci.server)
    job = api.occupy()
    shows(browser, "running", "#groups table")
    click(browser, f"a[href$='{job}']")
    shows(browser, "Running", "h1")
    api.call("CancelJob", job_id=job)
    shows(browser, "Cancelled", "h1")

    browser.get(f"{ci.daemon.page}history?case={quote(A)}")
    shows(browser, "No job that has ended")
    ci.run(commit="fresh")
    shows(browser, "fresh", "#cases")
    assert ci.daemon.stop() == 0
    shows(browser, "does not answer", "#trouble")


def test_a_browser_gives_its_token_as_the_password(browser, tmp_path, monkeypatch):
    monkeypatch.setenv("ASSAYD_TOKENS", "ann secret")
    with Daemon(tmp_path, "--web-listen=127.0.0.1:0") as daemon:
        browser.get(daemon.page.replace("//", "//anyone:secret@"))
        shows(browser, "seen as ann")


def test_it_is_read_only_and_for_this_machine(ci):
    def status(method, path, **headers):
        connection = http.client.HTTPConnection(urlsplit(ci.daemon.page).netloc)
        connection.request(method, path, headers=headers)
        return connection.getresponse().status

    assert status("GET", "/data/host") == status("HEAD", "/", Host="localhost") == 200
    assert status("GET", "/", Range="bytes=9999999-") == 200
    assert status("GET", "/data/host", Host="rebound.example") == 403
    assert status("POST", "/") == status("DELETE", "/data/job") == 405
    assert status("GET", "/../jobs.db") == status("GET", "/data/job?id=%ff") == 404
    assert status("GET", "/data/host?label=x") == 400


def test_it_is_off_unless_asked_for_and_never_open_by_accident(daemon, ci, tmp_path):
    assert "serving the page" not in daemon.log.read_text()
    taken = urlsplit(ci.daemon.page).netloc
    for address, reason in [
        ("0.0.0.0:0", "--insecure"),
        ("unix:x", "HOST:PORT"),
        (taken, "in use"),
    ]:
        command = [ASSAYD, "--state-dir", tmp_path / "other", "--listen=127.0.0.1:0"]
        command += ["--metrics-listen=off", "--web-listen", address]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert done.returncode != 0 and reason in done.stderr
