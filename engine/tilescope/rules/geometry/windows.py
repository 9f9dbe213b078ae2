"""How many places a sliding window takes along one axis, for convolution and pooling."""

from typing import NamedTuple

from tilescope.symbolic import Expr, ExprLike, as_expr, ceil_div, minimum


class Window(NamedTuple):
    """A window on one axis. The stride must be positive."""

    kernel: ExprLike
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0

    @property
    def span(self) -> Expr:
        """From its first element to its last."""
        return (as_expr(self.kernel) - 1) * self.dilation + 1

    def slack(self, size: Expr) -> Expr:
        """How far it can slide in the padded input: below 0 if it does not fit."""
        return size + (self.before + self.after) - self.span

    def places(self, size: Expr, *, ceil: bool = False) -> Expr:
        """With `ceil`, a last window that overhangs the padded input counts too."""
        return (self.slack(size) + (2 * self.stride - 1 if ceil else self.stride)) // self.stride

    def pooled(self, size: Expr, *, ceil: bool = False) -> Expr:
        """As `places`, except that with `ceil` the last window is dropped if it starts past the input's end."""
        count = self.places(size, ceil=ceil)
        if not ceil:
            return count
        starts_inside = ceil_div(size + self.before, self.stride)
        # `count` is ceil((size + before + overhang) / stride), so the overhang alone decides how the two compare.
        if (overhang := (self.after + self.stride - self.span).constant) is not None:
            return count if overhang <= 0 else starts_inside if overhang <= self.stride else count - 1
        return count - minimum(count - minimum(count, starts_inside), 1)

    def same(self, size: Expr) -> Expr:
        """The count when the padding is whatever lets a window start at every stride."""
        return ceil_div(size, self.stride)

    def spread(self, size: Expr, output_padding: int = 0) -> Expr:
        """The length that a transposed convolution makes from `size` places."""
        return (size - 1) * self.stride + self.span + (output_padding - self.before - self.after)
