"""Which setting to use, how sure that is, and why the others lost."""

from sweep.analysis.comparison import Comparison, compare
from sweep.analysis.diagnosis import diagnose

__all__ = ["Comparison", "compare", "diagnose"]
