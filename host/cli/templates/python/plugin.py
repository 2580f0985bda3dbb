"""A restest plugin. Keep the functions that you need."""

from collections.abc import Iterator
from random import Random

from restest_plugin import Api, Case, Change, Finding, Interaction, Plugin, Question

plugin = Plugin("__NAME__")


@plugin.source
def suggest(question: Question) -> Iterator[str]:
    if question.name == "city":
        yield from ("Lyon", "Porto")


@plugin.operator
def mutate(case: Case, random: Random) -> Iterator[Change]:
    if isinstance(case.body, dict) and isinstance(title := case.body.get("title"), str):
        yield Change("body.title", title.upper(), "in capitals", intent="unknown")


@plugin.oracle
def judge(seen: Interaction) -> Iterator[Finding]:
    if "x-powered-by" in seen.headers:
        yield Finding("names-its-framework", "the reply has an X-Powered-By header", severity="warning")


@plugin.check("urgency-is-kept")
def urgency_is_kept(api: Api) -> None:
    """The demo breaks this rule. Write your own API's in its place."""
    if "POST /messages" not in plugin.api["operations"]:
        api.give_up("it is about `restest demo`")
    api.expect_at(api.call("POST /messages", {"body.priority": "urgent"}), "/priority", "urgent")


plugin.run()
