"""An independent reference for log m₂, which shares no code with the package."""

from tests.oracle.answers import checksum, stored_answers
from tests.oracle.evidence import log_bf_mean, log_default_density, log_evidence, log_pooled
from tests.oracle.hyperpriors import TRIANGLE, Hyperprior, uniform
from tests.oracle.problems import Problem, random_problem

__all__ = [
    "TRIANGLE",
    "Hyperprior",
    "Problem",
    "checksum",
    "log_bf_mean",
    "log_default_density",
    "log_evidence",
    "log_pooled",
    "random_problem",
    "stored_answers",
    "uniform",
]
