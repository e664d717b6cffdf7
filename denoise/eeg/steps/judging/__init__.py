"""Telling artifacts from brain activity: named features, and the fitted judges that weigh them."""

from denoise.eeg.steps.judging.features import Features, course_features, field_features, log
from denoise.eeg.steps.judging.judges import Judge, judge

__all__ = ["Features", "Judge", "course_features", "field_features", "judge", "log"]
