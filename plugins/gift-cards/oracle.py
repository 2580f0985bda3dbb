"""A business rule across requests: the charges to a gift card never add up to more than it was issued with."""

from collections.abc import Iterator

from restest_plugin import Finding, Interaction, Plugin

plugin = Plugin("gift-cards", operations=["POST /gift-cards", "POST /gift-cards/{cardId}/charges"])
cards: dict[str, tuple[int, list[int]]] = {}  # what is left on each, and the interactions that led there


@plugin.oracle
def judge(seen: Interaction) -> Iterator[Finding]:
    if seen.status != 201 or not isinstance(seen.json, dict):
        return
    if seen.operation == "POST /gift-cards":
        cards[str(seen.json.get("id"))] = seen.json["amount"], [seen.id]
    elif (card := str(seen.case.parameters["cardId"])) in cards:
        left, steps = cards.pop(card)
        if seen.json["amount"] > left:
            yield Finding("overspent", f"took {seen.json['amount']} from a card with {left} left", related=steps)
        else:
            cards[card] = left - seen.json["amount"], [*steps, seen.id]


plugin.run()
