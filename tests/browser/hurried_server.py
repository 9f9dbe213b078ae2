"""`tilescope serve`, with a timeline that never ends and polls so often that one is always on its way."""

import sys
import time

from tilescope import cli
from tilescope.compare.timeline import Timeline
from tilescope.ui.server import background

work = Timeline.work


def work_for_ever(timeline):
    for step in work(timeline):
        yield step
    while True:
        time.sleep(0.1)
        yield step


Timeline.work, background.POLL_SECONDS = work_for_ever, 0.1
sys.exit(cli.main())
