"""`tilescope serve FILE.py`: starts to watch the file, and reports each save in the terminal."""

from argparse import Namespace

from tilescope.cli import sources
from tilescope.cli.output import say, tell
from tilescope.compile.session import CPU_NOTE, Job, Session
from tilescope.compile.source import ALL_PASSES, TO_CHECK, Source
from tilescope.compile.watching import Build, Watch
from tilescope.ui.server.streamlit_internals import rerun_browsers


def watch_source(source: Source, options: Namespace) -> Watch:
    def report(session: Session, build: Build) -> None:
        if not build.runs:  # The server does not start, and says why.
            return
        for problem in build.problems:
            tell(problem)
        for change, findings in (("new", build.new), ("gone", build.gone)):
            for finding in findings:
                say(f"{change}: {finding.source or source}: {finding.severity}[{finding.code}]: {finding.message}")
        if not build.is_stale:
            say(f"{build.time:%H:%M:%S} {source}: {build.findings.verdict}")
            sources.keep(session, options)

    source.lines()
    dumps = ALL_PASSES if options.keep or options.pass_name else TO_CHECK
    job = Job(source, dumps, options.timeout)
    watch = Watch(sources.interpreter(options), job, sources.scratch_folder(options), report)
    say(CPU_NOTE)
    watch.start(rerun_browsers)
    options.resources.callback(watch.stop)
    return watch
