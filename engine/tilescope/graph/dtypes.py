"""Element types and memories, under PyPTO's names. A type that only CANN has takes CANN's name, in upper case."""

from unicodedata import normalize

_NAMES_BY_BYTES = {
    1: "INT4 INT8 UINT8 BOOL FP8 HF4 HF8 FP8E5M2 FP8E4M3 FP8E8M0 FP4_E2M1X2 FP4_E1M2X2 FP4_E2M1 FP4_E1M2"
    " QINT8 QUINT8 UINT1 INT2 UINT2 FLOAT6_E3M2 FLOAT6_E2M3",
    2: "INT16 UINT16 FP16 BF16 QINT16 QUINT16",
    4: "INT32 UINT32 FP32 QINT32 COMPLEX32",
    8: "INT64 UINT64 DOUBLE COMPLEX64",
    16: "COMPLEX128",
}
BYTES = {name: size for size, names in _NAMES_BY_BYTES.items() for name in names.split()}
"""Bytes for each element. PyPTO counts a four-bit type as one."""

_CANN_NAMES = {
    "FP32": "float32", "FP16": "float16", "BF16": "bfloat16", "DOUBLE": "float64", "HF8": "hifloat8", "HF4": "hifloat4",
    "FP8E5M2": "float8_e5m2", "FP8E4M3": "float8_e4m3fn", "FP8E8M0": "float8_e8m0", "FP4_E2M1": "float4_e2m1",
    "FP4_E1M2": "float4_e1m2",
}  # fmt: skip
_ALIASES = {"FLOAT": "FP32", "STRING": "STRING"} | {cann.upper(): name for name, cann in _CANN_NAMES.items()}

CANN_NUMBERS = {
    0: "float32", 1: "float16", 2: "int8", 3: "int32", 4: "uint8", 6: "int16", 7: "uint16", 8: "uint32", 9: "int64",
    10: "uint64", 11: "float64", 12: "bool", 13: "string", 16: "complex64", 17: "complex128", 18: "qint8",
    19: "qint16", 20: "qint32", 21: "quint8", 22: "quint16", 27: "bfloat16", 29: "int4", 30: "uint1", 31: "int2",
    32: "uint2", 33: "complex32", 34: "hifloat8", 35: "float8_e5m2", 36: "float8_e4m3fn", 37: "float8_e8m0",
    38: "float6_e3m2", 39: "float6_e2m3", 40: "float4_e2m1", 41: "float4_e1m2",
}  # fmt: skip
"""What the number in a CANN attribute such as `dst_type` means."""

GLOBAL_MEMORY = "DDR"
MEMORIES = (
    "UB", "L1", "L0A", "L0B", "L0C", "FIX", "FIX_QUANT_PRE", "FIX_RELU_PRE", "FIX_RELU_POST", "FIX_QUANT_POST",
    "FIX_ELT_ANTIQ", "FIX_MTE2_ANTIQ", "BT", "L2", "L3", GLOBAL_MEMORY, "HOST1", "FAR1", "FAR2", "WORKSPACE",
    "VECTOR_REG", "L0AMX", "L0BMX",
)  # fmt: skip
"""In the order of their numbers in a dump."""


def dtype_named(text: str) -> str | None:
    """The type that `fp32`, `float32` or `DT_FLOAT` means."""
    name = normalize("NFKC", text).strip().upper().removeprefix("DT_")
    return _ALIASES.get(name) or (name if name in BYTES else None)


def cann_dtype(text: str) -> str | None:
    """CANN's name for the type, in any spelling that `dtype_named` knows."""
    name = dtype_named(text)
    return name and _CANN_NAMES.get(name, name.lower())


def memory_named(text: str) -> str | None:
    name = normalize("NFKC", text).strip().upper().removeprefix("MEM_")
    return GLOBAL_MEMORY if name in ("GM", "DEVICE_DDR") else name if name in MEMORIES else None
