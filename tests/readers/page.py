"""Uses report.html in headless Chromium as a reader would: by keyboard, on a phone, in the dark."""

import json
import shutil
import sys
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

out = Path(sys.argv[1]).absolute()
report = json.loads((out / "report.json").read_text())
findings, first = report["findings"], report["findings"][0]

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_context(permissions=["clipboard-read", "clipboard-write"]).new_page()
    loaded, complaints = [], []
    page.on("request", lambda request: loaded.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: complaints.append(str(what)))
    page.goto((out / "report.html").as_uri())

    expect(page.locator("h1")).to_contain_text(f"Failed: {report['totals']['errors']} error")
    expect(page.locator("script, img, iframe")).to_have_count(1)
    expect(page.locator(".map .cell")).to_have_count(len(report["operations"]))
    expect(page.locator(".finding")).to_have_count(len(findings))
    for wanted in sys.argv[2:]:
        assert wanted in page.locator("main").text_content(), wanted

    expect(page.locator(".cause").first).to_have_id(f"c-{report['causes'][0]['id']}")
    expect(page.locator(".cause")).to_have_count(len(report["causes"]))
    shown = page.locator(".finding:not([hidden])")
    page.get_by_role("searchbox").fill(first["id"])
    expect(page.locator(".cause:visible")).to_have_count(1)
    page.locator(".cause:visible > summary").focus()
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    if shown.get_attribute("open") is None:
        page.keyboard.press("Enter")
    for _ in range(1 + (len(first["steps"]) > 1)):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(shown.get_by_role("button")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == first["curl"]
    page.get_by_role("searchbox").fill("")
    page.get_by_label("Errors").uncheck()
    expect(shown).to_have_count(report["totals"]["warnings"])
    page.get_by_label("Errors").check()

    page.locator(".map .cell").last.click()
    expect(page.locator("li:target")).to_be_visible()

    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light
    page.set_viewport_size({"width": 340, "height": 700})
    page.evaluate("document.querySelectorAll('details').forEach((one) => (one.open = true))")
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    assert len(loaded) == 1 and not complaints, (loaded, complaints)
