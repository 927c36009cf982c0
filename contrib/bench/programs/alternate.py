"""alternate.py PAIRS [CONTROL ACK]: does the same work with its recorder on and off, in turn.

Prints how many times as long it took when on, for each pair. The turns are so short that whatever
else slows the machine hits both halves of a pair alike.
"""

import ast
import gc
import os
import random
import sys
import textwrap
import time
from pathlib import Path

source = Path(textwrap.__file__).read_text()
fifos = [os.open(path, os.O_RDWR) for path in sys.argv[2:]]


def timed_work(is_recorded: bool) -> float:
    if fifos:
        os.write(fifos[0], b"enable\n" if is_recorded else b"disable\n")
        os.read(fifos[1], 64)
    began = time.perf_counter()
    ast.unparse(ast.parse(source))
    return time.perf_counter() - began


# Whatever comes round every few turns, as a collection does, must not favour one half.
gc.disable()
chance = random.Random(1)
for pair in range(int(sys.argv[1])):
    gc.collect()
    order = chance.sample((True, False), 2)
    taken = {is_recorded: timed_work(is_recorded) for is_recorded in order}
    print(taken[True] / taken[False])
