"""The one way to fit: rows or their covariance, optionally the noise's covariance, and a rule give a `Basis`."""

from .basis import Basis, NoiseBasis, fit, fit_rows, mix, orthonormal, penalised, regress
from .moments import Moments

__all__ = ["Basis", "Moments", "NoiseBasis", "fit", "fit_rows", "mix", "orthonormal", "penalised", "regress"]
