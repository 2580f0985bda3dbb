"""Parses summary.md as CommonMark, and checks that a word from the server is there, and only ever as code."""

import sys
from pathlib import Path

from markdown_it import MarkdownIt

path, word = sys.argv[1:]
blocks = MarkdownIt().parse(Path(path).read_text())
leaves = [leaf for block in blocks for leaf in block.children or [block]]
holders = {leaf.type for leaf in leaves if word in leaf.content}
assert holders and holders <= {"code_inline", "fence"}, holders
assert not [leaf for leaf in leaves if leaf.type in ("link_open", "image", "html_inline")]
