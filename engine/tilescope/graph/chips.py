"""How many bytes each local memory of one core holds, by chip. The sizes are those that PyPTO schedules with."""

_KIB = 1024
_MEMORIES = ("UB", "L1", "L0A", "L0B", "L0C", "BT", "FIX_QUANT_PRE")
_KIBIBYTES = {
    "Ascend910B": (192, 512, 64, 64, 128, 1, 2),
    "Ascend910C": (192, 512, 64, 64, 128, 1, 2),
    "Ascend950": (248, 512, 64, 64, 256, 4, 4),
    "Kirin9030": (128, 512, 32, 32, 64, 1, 2),
    "KirinX90": (128, 1024, 64, 64, 128, 1, 2),
}
_ON_EVERY_CHIP = {"FIX": 1, "L0AMX": 2, "L0BMX": 2}
"""PyPTO's platform files do not state these. It uses the same size for each chip."""

CAPACITY = {
    chip: {memory: _KIB * size for memory, size in (*zip(_MEMORIES, sizes, strict=True), *_ON_EVERY_CHIP.items())}
    for chip, sizes in _KIBIBYTES.items()
}
DEFAULT_CHIP = "Ascend910B"
"""The one that PyPTO compiles for when it finds no device. A dump does not name its chip."""
