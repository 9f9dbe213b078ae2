"""CANN's operators. Their "valid shape" is simply their shape, with unknown dimensions and ranks."""

from importlib import import_module
from pkgutil import iter_modules

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
