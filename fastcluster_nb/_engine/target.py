"""The vector width and tile shape for the CPU that Numba compiles for."""

from typing import NamedTuple

from numba.core.registry import cpu_target


class Target(NamedTuple):
    name: str
    register_bytes: int
    tile_registers: int  # Across the panel. A power of two, or LLVM falls back to scalars.
    tile_depth: int  # Rows scored at once. With tile_registers, the number of accumulators.
    masked_memory: bool  # A masked load or store is one instruction.


# The first entry whose key is among the CPU's features wins.
_TARGETS = {
    "+avx512f": Target("AVX-512", 64, 2, 8, masked_memory=True),
    "+avx2": Target("AVX2", 32, 2, 6, masked_memory=True),
    "aarch64": Target("NEON", 16, 4, 4, masked_memory=False),
    "arm64": Target("NEON", 16, 4, 4, masked_memory=False),
}
_GENERIC = Target("generic", 16, 2, 4, masked_memory=False)


def choose_target(triple: str, features: str) -> Target:
    """The table's entry for an LLVM triple and its comma-separated feature list."""
    present = {triple.split("-")[0], *features.split(",")}
    return next((target for key, target in _TARGETS.items() if key in present), _GENERIC)


class ByteDot(NamedTuple):
    """An instruction that adds to each 32-bit lane the products of four pairs of bytes."""

    name: str
    bias: int  # If its first operand is unsigned, what makes a signed byte so.


_BYTE_DOTS = {
    ("AVX-512", "+avx512vnni"): ByteDot("llvm.x86.avx512.vpdpbusd.512", 128),
    ("AVX2", "+avxvnni"): ByteDot("llvm.x86.avx512.vpdpbusd.256", 128),
    ("NEON", "+dotprod"): ByteDot("llvm.aarch64.neon.sdot.v4i32.v16i8", 0),
}


def choose_byte_dot(target: Target, features: str) -> ByteDot | None:
    keys = ((target.name, feature) for feature in features.split(","))
    return next((_BYTE_DOTS[key] for key in keys if key in _BYTE_DOTS), None)


# Numba's view of the CPU, which follows NUMBA_CPU_NAME and NUMBA_CPU_FEATURES.
_triple, CPU_NAME, _features = cpu_target.target_context.codegen().magic_tuple()
TARGET = choose_target(_triple, _features)
BYTE_DOT = choose_byte_dot(TARGET, _features)

LANES = TARGET.register_bytes // 4  # 32-bit lanes in one register.
DOUBLE_LANES = LANES // 2
MASK_LANES = (
    32  # Items tested at once by filters: wide, since each mask costs a mispredicted branch.
)
PANEL_BYTES = TARGET.register_bytes * TARGET.tile_registers
DEPTH = TARGET.tile_depth
CACHE_LINE = 64
