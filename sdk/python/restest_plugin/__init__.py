"""Write a restest plugin in one file, to run as a program or build into a component."""

from .check import Api, Reply, Request
from .messages import Case, Change, Finding, Grant, Interaction, Question, Row, Signature, Unsigned
from .plugin import Plugin

__all__ = [
    "Api",
    "Case",
    "Change",
    "Finding",
    "Grant",
    "Interaction",
    "Plugin",
    "Question",
    "Reply",
    "Request",
    "Row",
    "Signature",
    "Unsigned",
]
