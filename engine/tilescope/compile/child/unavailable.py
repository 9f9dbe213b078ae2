"""What happens when the file needs something that cannot be computed on the CPU."""

from __future__ import annotations

from typing import Any, NoReturn


class CannotRun(BaseException):
    """It is no `Exception`, so that the file's own handlers do not turn it into a pass or a failure."""


class Placeholder:
    """The result of an operator that we lack, during a check. Whatever is computed from it is a placeholder too."""

    def __init__(self, operator: str) -> None:
        self.operator = operator

    def _same(self, *_: object, **__: object) -> Placeholder:
        return self

    def _compared(self, *_: object, **__: object) -> NoReturn:
        raise AssertionError(f"The result of {self.operator} is not known.")

    __call__ = __getitem__ = __neg__ = __abs__ = __lt__ = __le__ = __gt__ = __ge__ = _same
    __add__ = __sub__ = __mul__ = __truediv__ = __matmul__ = __pow__ = _same
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rmatmul__ = _same
    __array__ = __bool__ = __float__ = __int__ = __len__ = _compared

    def __iter__(self) -> NoReturn:
        raise CannotRun(self.operator)

    def __getattr__(self, name: str) -> Placeholder:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __format__(self, _: str) -> str:
        return "unknown"

    @classmethod
    def __torch_function__(cls, _: object, __: object, arguments: Any = (), named: Any = None) -> Any:
        from torch.utils._pytree import tree_flatten

        return next(leaf for leaf in tree_flatten((arguments, named))[0] if isinstance(leaf, cls))
