"""Write a restest plugin in one file, to run as a program or build into a component."""

from .messages import Case, Change, Finding, Interaction, Question, Row
from .plugin import Plugin

__all__ = ["Case", "Change", "Finding", "Interaction", "Plugin", "Question", "Row"]
