"""The results of all the bodies of a model, with no graph inferred anew for each body in it."""

from collections.abc import Iterator
from dataclasses import replace

from tilescope.graph.bodies import bodies_in
from tilescope.graph.scope import Entrance
from tilescope.inference.driver import infer_body
from tilescope.inference.result import Result


def body_results(caller: Result) -> Iterator[Result]:
    """One for each call of each body, at any depth. A body comes before those in it."""
    for operation, body in bodies_in(caller.function):
        function = replace(body.function, file=caller.function.file)
        result = infer_body(function, caller, Entrance(caller.function, caller.scope, operation, body))
        yield result
        yield from body_results(result)
