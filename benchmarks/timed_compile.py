"""A script that times the compiler at a kernel's first call, without the imports and the test around it."""

import json
import resource
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

from benchmarks.processes import cost_of_call
from conformance.first_calls.driving import FirstCall, drive


def time_compiler(call: FirstCall, log: str) -> None:
    cost = cost_of_call(call.compile, resource.RUSAGE_CHILDREN)  # The compiler runs in a fork.
    with Path(log).open("a") as stream:
        print(json.dumps([call.name, cost]), file=stream)


if __name__ == "__main__":
    drive(time_compiler, str)
