"""A run lacks the kernel's loops."""

from collections.abc import Iterator

from tilescope.checks.findings import Code, Finding
from tilescope.checks.record import Check, Subject
from tilescope.diagnostics import Message, Place, Severity
from tilescope.graph.run import PROGRAM


def _findings(subject: Subject) -> Iterator[Finding]:
    run, sites = subject.kernel.run, subject.kernel.sites
    if (run.is_single_file and not run.omits_loops) or run.program is not None:
        return
    if run.find_stage(PROGRAM) is None and not run.omits_loops:
        cause = Message(
            "the run is incomplete: it has no program.json, so the compiler refused the kernel or was stopped"
        )
        fix = Message("See the compiler's own message. Without program.json, loops and gaps cannot be judged.")
    else:
        cause = Message("the run is incomplete: the compiler's front end wrote no loops into program.json")
        fix = Message(
            "Compile the kernel with jit(new_ir=False), which writes them."
            if run.omits_loops
            else "Compile the kernel with pypto.frontend.jit, which writes them."
        )
    if not any(site.result.function.operations for site in sites):
        cause = Message("{cause}, and its graphs hold no operation to check", cause=cause)
    passes = [stage.name for stage in run.stages if stage.name.startswith(("Before", "After"))]
    yield Finding(Code.INCOMPLETE_RUN, cause, fix, Place(run.name), passes[-1] if passes else "")


_EXAMPLE = """\
-pypto.set_vec_tile_shapes(16, 12)   # 48 bytes
+pypto.set_vec_tile_shapes(16, 16)
 y[:] = pypto.sum(x, -1, True)
"""

CHECK = Check(
    Code.INCOMPLETE_RUN,
    Severity.WARNING,
    Message(
        "The run has no program.json, so the compiler refused the kernel or was stopped; or that file holds no "
        "loops. The verdict is undecided. The compiler refuses the kernel in the example, and leaves a run with no "
        "operation in it."
    ),
    _EXAMPLE,
    find=_findings,
    leaves_undecided=True,
)
