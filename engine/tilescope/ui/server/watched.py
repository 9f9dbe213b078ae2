"""The kernel's file that `tilescope serve` was started on. Nothing that a browser sends can set it."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tilescope.compile.watching import Watch

current: "Watch | None" = None
