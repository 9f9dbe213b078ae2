"""Element types and memories, under PyPTO's names."""

_NAMES_BY_BYTES = {
    1: "INT4 INT8 UINT8 BOOL FP8 HF4 HF8 FP8E5M2 FP8E4M3 FP8E8M0 FP4_E2M1X2 FP4_E1M2X2 FP4_E2M1 FP4_E1M2",
    2: "INT16 UINT16 FP16 BF16",
    4: "INT32 UINT32 FP32",
    8: "INT64 UINT64 DOUBLE",
}
BYTES = {name: size for size, names in _NAMES_BY_BYTES.items() for name in names.split()}
"""Bytes for each element. PyPTO counts a four-bit type as one."""

_ALIASES = {"FLOAT": "FP32", "FLOAT32": "FP32", "FLOAT16": "FP16", "BFLOAT16": "BF16", "FLOAT64": "DOUBLE"}

GLOBAL_MEMORY = "DDR"
MEMORIES = (
    "UB", "L1", "L0A", "L0B", "L0C", "FIX", "FIX_QUANT_PRE", "FIX_RELU_PRE", "FIX_RELU_POST", "FIX_QUANT_POST",
    "FIX_ELT_ANTIQ", "FIX_MTE2_ANTIQ", "BT", "L2", "L3", GLOBAL_MEMORY, "HOST1", "FAR1", "FAR2", "WORKSPACE",
    "VECTOR_REG", "L0AMX", "L0BMX",
)  # fmt: skip
"""In the order of their numbers in a dump."""


def dtype_named(text: str) -> str | None:
    """The type that `fp32`, `float32` or `DT_FLOAT` means."""
    name = text.strip().upper().removeprefix("DT_")
    return _ALIASES.get(name) or (name if name in BYTES else None)


def memory_named(text: str) -> str | None:
    name = text.strip().upper().removeprefix("MEM_")
    return GLOBAL_MEMORY if name in ("GM", "DEVICE_DDR") else name if name in MEMORIES else None
