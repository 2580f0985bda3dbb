"""Serves values that belong together from a SQLite database, which it opens read-only.

The config names the database, and gives a query for each operation. A query's columns are named after places.
"""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

from restest_plugin import Plugin, Question, Row

MOST_ROWS = 10_000

plugin = Plugin("sqlite-rows", version="0.1.0")
queries: dict[str, str] = {}
connections: list[sqlite3.Connection] = []


@plugin.start
def connect() -> None:
    config = plugin.config
    if not isinstance(config, dict) or not isinstance(config.get("queries"), dict) or "database" not in config:
        raise ValueError("give --plugin-config a file with `database: FILE` and `queries: {METHOD /path: SQL}`")
    if unknown := config["queries"].keys() - set(plugin.api["operations"]):
        raise ValueError(f"the document has no operation {min(unknown)!r}; write it as METHOD /path")
    connections.append(sqlite3.connect(f"{Path(config['database']).resolve().as_uri()}?mode=ro", uri=True))
    queries.update(config["queries"])
    for query in queries.values():
        connections[0].execute(query)  # a mistake shows now, not as silence later
    plugin.operations = list(queries)


@plugin.source
def rows(question: Question) -> Iterator[Row]:
    # Read afresh each time, since the API may be writing to the same database.
    cursor = connections[0].execute(queries[question.operation])
    places = [column[0] for column in cursor.description]
    found = cursor.fetchmany(MOST_ROWS) if question.place in places else []
    cursor.close()
    for values in question.random.sample(found, min(len(found), question.count)):
        yield Row({place: value for place, value in zip(places, values, strict=True) if value is not None})


plugin.run()
