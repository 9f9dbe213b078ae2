"""How many bytes each local memory of one core holds, by chip. The sizes are those of PyPTO's platform files."""

_KIB = 1024
_MEMORIES = ("UB", "L1", "L0A", "L0B", "L0C")
_KIBIBYTES = {
    "Ascend910B": (192, 512, 64, 64, 128),
    "Ascend910C": (192, 512, 64, 64, 128),
    "Ascend950": (248, 512, 64, 64, 256),
    "Kirin9030": (128, 512, 32, 32, 64),
    "KirinX90": (128, 1024, 64, 64, 128),
}

CAPACITY = {chip: dict(zip(_MEMORIES, (_KIB * n for n in sizes), strict=True)) for chip, sizes in _KIBIBYTES.items()}
DEFAULT_CHIP = "Ascend910B"
"""The one that PyPTO compiles for when it finds no device. A dump does not name its chip."""
