"""`tilescope op`"""

import json
from argparse import Namespace

import msgspec

from tilescope.cann.answer import answer
from tilescope.cann.case import Case
from tilescope.cli.selection import load_rules


def run_op(options: Namespace) -> int:
    load_rules(options.rules)
    for line in options.cases.read_bytes().splitlines():
        print(json.dumps(answer(msgspec.json.decode(line, type=Case))))
    return 0
