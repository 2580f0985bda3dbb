"""A check, a signer or a login, by its first argument. The transfer check is as the docs have it."""

import os
import sys

from restest_plugin import Api, Grant, Plugin, Request

WAY = sys.argv[1] if len(sys.argv) > 1 and not Plugin.building else "transfer"
plugin = Plugin("bank")


def transfer(api: Api) -> None:
    a, b = api.call("POST /accounts", {"body.balance": 100}), api.call("POST /accounts", {"body.balance": 0})
    api.call("POST /transfers", {"body.from": a.json["id"], "body.to": b.json["id"], "body.amount": 30})
    left = api.call("GET /accounts/{id}", {"id": a.json["id"]}).json["balance"]
    api.expect(left == 70, f"100 less 30 left {left}")


def cancelled_stays_cancelled(api):
    """As another user, with no parent named, and with a step that a correct API refuses."""
    order = {"orderId": api.call("POST /shops/{shopId}/orders", user="bob").json["id"]}
    api.call("POST /refunds", {"body.sourceId": order["orderId"]}, user="bob")
    api.send("POST /shops/{shopId}/orders/{orderId}/pay", order, user="bob")
    api.expect_at(api.call("GET /shops/{shopId}/orders/{orderId}", order, user="bob"), "/state", "cancelled")


def draws(api):
    plugin.seed += 1
    api.expect_at(api.call("POST /accounts", {"body.balance": plugin.seed % 1000}), "/balance", plugin.seed % 1000)


def endless(api):
    while True:
        api.send("POST /accounts")


def loops(api):
    while True:
        pass


def log_in(user):
    plugin.seed += 1
    return Grant(headers={"X-Key": f"CANARY-{user}-{plugin.seed}"}, cookies={"sid": "CANARY-cookie"})


CHECKS = {
    "transfer": transfer,
    "endless": endless,
    "loops": loops,
    "floods": lambda api: api.together([Request("POST /accounts")] * 500),
    "returns": lambda api: api.call("POST /accounts").status == 0,
    "draws": draws,
    "orders": cancelled_stays_cancelled,
    "crashes": lambda api: os._exit(1),
    "raises": lambda api: 1 / 0,
    "misspells": lambda api: api.call("POST /accounts", {"body.balanse": 1}),
    "theirs": lambda api: api.call("DELETE /accounts/{id}", {"id": 1}),
    "climbs": lambda api: api.call("GET /accounts/{id}", {"id": "../../admin"}),
}
if WAY == "login":
    plugin.users = ["ann", "bob"]
    plugin.login(log_in)
elif WAY == "signer":
    plugin.signer(lambda request: 1 / 0)
else:
    plugin.check("transfer-conserves-money")(CHECKS[WAY])
plugin.run()
