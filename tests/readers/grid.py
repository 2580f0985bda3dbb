"""Reads the grid of who may do what in headless Chromium."""

import json
import shutil
import sys
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

out = Path(sys.argv[1]).absolute()
access = json.loads((out / "report.json").read_text())["access"]

with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
    page.goto((out / "report.html").as_uri())
    grid = page.locator(".who")
    expect(grid.locator("code")).to_have_count(len(access["operations"]))
    assert len(access["operations"]) >= 400 and grid.bounding_box()["height"] < page.viewport_size["height"]
    expect(grid.locator("thead th")).to_have_count(len(access["users"]) + 1)

    grid.locator("tbody tr").first.locator(".odd a").first.click()
    expect(page.locator(".finding:target")).to_be_visible()

    page.set_viewport_size({"width": 340, "height": 700})
    page.evaluate("document.querySelectorAll('details').forEach((one) => (one.open = true))")
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
