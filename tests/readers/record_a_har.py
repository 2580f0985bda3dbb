"""Records a HAR of the demo with a real browser. Takes the demo's address, its key, and the file to write."""

import shutil
import sys

from playwright.sync_api import sync_playwright

URL, KEY, PATH = sys.argv[1:]
VISIT = """async (key) => {
    document.cookie = "session=CANARY-cookie";
    const headers = {"x-api-key": key, "authorization": "Bearer CANARY-token", "content-type": "application/json"};
    await fetch("/office/shelf-count?mark=B4%2Fupper%3Apoetry&access_token=CANARY-query", {headers});
    await fetch("/office/ledger?quarter=FY-CANARY-cookie", {headers});
    const card = {memberNumber: "M-20417", cardCode: "QX7-PLUM"};
    await fetch("/redemptions", {method: "POST", headers, body: JSON.stringify(card)});
    await fetch("/metrics/CANARY1/collect", {method: "POST", headers});
}"""

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    context = browser.new_context(record_har_path=PATH)
    page = context.new_page()
    page.goto(f"{URL}/openapi.json")
    page.evaluate(VISIT, KEY)
    context.close()
    browser.close()
