"""The public functions."""

from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from tilescope import rules as _builtin_rules  # noqa: F401  (importing registers them)
from tilescope.checks.verdict import Findings
from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.runs import open_path
from tilescope.graph.calls import scopes_of
from tilescope.graph.chips import DEFAULT_CHIP
from tilescope.graph.model import Version
from tilescope.graph.parameters import variable_aliases
from tilescope.graph.run import Run
from tilescope.graph.scope import Scope
from tilescope.inference.driver import infer_function
from tilescope.inference.result import Policy, Result

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

    from tilescope.execute.execution import Execution


def load(
    path: str | PathLike[str], *, run: str | None = None, pass_name: str | None = None, function: str | None = None
) -> Run:
    """Open a dump, one of our graphs, or a compiler output folder or its zip or tar.

    `run` chooses one where the path holds several. `pass_name` and `function` choose the graph that `infer` takes;
    the default is the largest function after InferDynShape. Raises InputError for input that cannot be used.
    """
    runs = open_path(Path(path))
    return runs[chosen_run_name(runs, run, str(path))].choose(pass_name, function)


def infer(
    run: Run,
    policy: str = "keep",
    *,
    pass_name: str | None = None,
    function: str | None = None,
    call: int = 1,
    version: str | None = None,
) -> Result:
    """Infer the valid shapes of one function of a run.

    `policy` is "keep", "overwrite" or "derive". `call` chooses among the calls of a leaf, from 1. `version`, "0.2.0",
    "9.1.0" or "master", overrides the PyPTO version that the file's fields imply. What is wrong with single operations
    is in the result's `diagnostics`.
    """
    graph = run.choose(pass_name, function).function
    scope = chosen_call(scopes_of(run, graph), call, graph.place())
    return infer_function(graph, scope, Policy(policy), Version(version) if version else None)


def chosen_call(scopes: list[Scope], call: int, place: Place) -> Scope:
    if not 1 <= call <= len(scopes):
        raise InputError(place, Message("there is no call {call}; it has {count}", call=call, count=len(scopes)))
    return scopes[call - 1]


def chosen_run_name(runs: Mapping[str, object], wanted: str | None, path: str) -> str:
    names = [wanted] if wanted in runs else [name for name in runs if (wanted or "").casefold() in name.casefold()]
    if len(names) != 1:
        cause = Message("it holds {count} runs" if names else "no run matches {run}", run=wanted, count=len(names))
        hint = Message("Choose one with --run:\n{names}", names="\n".join(f"  {name}" for name in names or runs))
        raise InputError(Place(path), cause, hint)
    return str(names[0])


def check(
    run: Run, *, assume: Sequence[str] = (), chip: str = DEFAULT_CHIP, version: str | None = None,
    tensor_only: bool = False,
) -> Findings:  # fmt: skip
    """Find valid-shape faults in a whole run. `assume` holds facts such as "x.shape[0] % 32 == 0".

    The result is a list of findings, errors first. Its `verdict` is passed, failed or undecided, and its `checked`
    says what was looked at. An empty list always has the verdict passed. Ignore comments in the kernel's source apply.
    If the run holds later passes, the last graphs are run beside the tensor graphs, unless `tensor_only` is set.
    """
    from tilescope.caching import sharing_work
    from tilescope.checks.ignores import apply_ignores
    from tilescope.mends.offering import with_mends
    from tilescope.miscompiles.checking import check_with_passes

    checker = partial(check_with_passes, assume=assume, chip=chip, version=Version(version) if version else None)
    with sharing_work():
        findings = checker(run, tensor_only=tensor_only)
        return with_mends(apply_ignores(findings, run), findings, run, partial(checker, tensor_only=True))


def run(
    run: Run,
    inputs: "Mapping[str, ArrayLike] | None" = None,
    *,
    pass_name: str | None = None,
    bind: Mapping[str, int] | None = None,
    seed: int = 0,
    exact: bool = False,
) -> "Execution":
    """Run the whole kernel on numbers, as one pass left it. The default is its tensor graphs.

    `inputs` has an array for each parameter, by name, and is not changed. Without it, the inputs are made from `seed`,
    at the sizes in `bind`, such as `{"x.shape[0]": 70}` or a finding's witness. `exact` computes in float64. Raises
    CannotRunError for what Tilescope cannot compute, and InputError for arrays that do not fit.
    """
    from tilescope.checks.default_sizes import DefaultSizes
    from tilescope.execute.executable import Executable
    from tilescope.execute.running import read_bindings, run_kernel

    executable = Executable(run.choose(pass_name), exact=exact)
    bound = read_bindings(executable, [f"{name}={value}" for name, value in (bind or {}).items()])
    return run_kernel(executable, inputs, bound, seed, expected=DefaultSizes(run).on_sizes() if inputs is None else ())


def table(result: Result, values: Mapping[str, int] | None = None) -> "pd.DataFrame":
    """The tensor table, indexed by tensor ID, with the values at sizes such as `{"x.shape[0]": 70, "i": 2}`."""
    from tilescope.render.table import TensorTable, as_frame
    from tilescope.shapes.inspection import Inspection

    aliases = variable_aliases(result.function)
    values = {aliases.get(name, name): value for name, value in (values or {}).items()}
    return as_frame(TensorTable(Inspection(result), values).rows(), result.shapes)


def _notebook_html(result: Result) -> str:
    from tilescope.render.graph.export import notebook_html
    from tilescope.render.table import TensorTable
    from tilescope.shapes.inspection import Inspection

    inspection = Inspection(result)
    return notebook_html(TensorTable(inspection, inspection.defaults))


Result.to_html = _notebook_html
