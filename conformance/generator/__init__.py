"""Seeded random PyPTO kernels, as source text: correct ones, or with one planted valid-shape fault."""

from conformance.generator.compose import generate, generate_suite
from conformance.generator.model import Fault, Kernel

__all__ = ["Fault", "Kernel", "generate", "generate_suite"]
