"""reparse.py ROUNDS: work for CPython."""

import ast
import json
import sys
import textwrap
from pathlib import Path

source = Path(textwrap.__file__).read_text()
for _ in range(int(sys.argv[1])):
    text = ast.unparse(ast.parse(source))
    json.loads(json.dumps(textwrap.wrap(text)))
