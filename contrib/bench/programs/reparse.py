"""reparse.py ROUNDS: work for CPython. Prints the seconds that it took."""

import ast
import json
import sys
import textwrap
import time
from pathlib import Path

source = Path(textwrap.__file__).read_text()
began = time.monotonic()
for _ in range(int(sys.argv[1])):
    text = ast.unparse(ast.parse(source))
    json.loads(json.dumps(textwrap.wrap(text)))
print(time.monotonic() - began)
