"""From what a user gives, which can be nothing, to a finished run."""

from collections.abc import Mapping, Sequence
from typing import Any

from tilescope.diagnostics import InputError, Message, Place, listed
from tilescope.execute.arrays import with_unnamed
from tilescope.execute.executable import Executable, Progress
from tilescope.execute.execution import Execution
from tilescope.execute.variables import terms_of
from tilescope.shapes.bindings import Role, Variable, read_values
from tilescope.symbolic import Expr, name_of, runtime, variables


def run_kernel(
    executable: Executable,
    inputs: Mapping[str, Any] | None,
    bound: Mapping[str, int],
    seed: int,
    progress: Progress | None = None,
    place: Place | None = None,
    expected: Sequence[Expr] = (),
) -> Execution:
    """With no `inputs`, all are seeded. Otherwise only an output can be missing, and it is made just large enough."""
    parameters, values = executable.parameters, bound
    arrays = with_unnamed(inputs or {}, parameters)
    missing = [name for name in parameters if name not in arrays and parameters[name].values is None]
    needed = [name for name in missing if parameters[name].is_read]
    if inputs is not None and needed:
        hint = Message("The kernel's parameters are: {names}", names=listed(parameters))
        raise InputError(
            place or executable.place, Message("there is no array for {names}", names=listed(needed)), hint
        )
    if inputs is None or missing:
        from tilescope.execute.seeding import seeded_inputs

        seeded, symbols = seeded_inputs(executable, bound, seed, arrays, place=place, expected=expected)
        wanted = seeded if inputs is None else {name: seeded[name] for name in missing}
        arrays, values = {**wanted, **arrays}, symbols | dict(bound)
    return executable.run(arrays, values, progress=progress, place=place)


def read_bindings(executable: Executable, texts: Sequence[str]) -> dict[str, int]:
    """`x.shape[0]=70` → each variable's value. Refuses a name that the kernel does not have."""
    if not texts:
        return {}
    sizes = [size for parameter in executable.parameters.values() for size in parameter.shape or ()]
    graphs = map(executable.graphs.earliest, executable.graphs.headers)
    terms = variables([*sizes, *executable.control_terms, *(term for graph in graphs for term in terms_of(graph))])
    known = {
        name_of(term): Variable(name_of(term), Role.DATA if is_data else Role.SIZE, is_data)
        for term in sorted(terms, key=name_of)
        for is_data in [runtime.indexed_tensor(term) is not None]
    }
    try:
        return read_values(texts, known, {})
    except InputError as error:
        raise error.in_file(executable.place.file) from None
