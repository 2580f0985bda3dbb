"""`python -m restest_plugin build plugin.py -o plugin.wasm` makes a component, with componentize-py."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PACKAGE = Path(__file__).parent
APP = """
import json

import wit_world
from componentize_py_types import Err
from restest_plugin import Plugin

Plugin.building = True
import restest_user_plugin


class WitWorld(wit_world.WitWorld):
    def call(self, method, params):
        worked, text = Plugin.latest.answer(method, json.loads(params))
        if not worked:
            raise Err(text)
        return text
"""


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m restest_plugin", description=__doc__)
    parser.add_argument("command", choices=["build"])
    parser.add_argument("file", type=Path, help="the plugin")
    parser.add_argument("-o", "--output", type=Path, help="default: the same name, ending in .wasm")
    arguments = parser.parse_args()
    tool = shutil.which("componentize-py", path=Path(sys.executable).parent) or shutil.which("componentize-py")
    if tool is None:
        parser.error("componentize-py is not installed; run `pip install componentize-py`")
    if not arguments.file.is_file():
        parser.error(f"{arguments.file} is not a file")
    output = arguments.output or arguments.file.with_suffix(".wasm")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "restest_app.py").write_text(APP)
        shutil.copyfile(arguments.file, Path(folder, "restest_user_plugin.py"))
        shutil.copytree(PACKAGE, Path(folder, "restest_plugin"))
        paths = ["-p", folder, "-p", str(arguments.file.parent)]
        world = ["-d", str(PACKAGE / "plugin.wit"), "-w", "plugin"]
        return subprocess.call([tool, *world, "componentize", *paths, "restest_app", "-o", str(output)])


if __name__ == "__main__":
    sys.exit(main())
