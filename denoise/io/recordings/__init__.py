"""EEG and MEG files: whatever MNE reads, and headset exports, in; FIF, EDF, BDF, BrainVision or EEGLAB out."""

from denoise.io.recordings.reading import is_recording, read_recording
from denoise.io.recordings.source import Annotation, Source
from denoise.io.recordings.writing import check_writable, is_fif, output_name, write_recording

__all__ = [
    "Annotation",
    "Source",
    "check_writable",
    "is_fif",
    "is_recording",
    "output_name",
    "read_recording",
    "write_recording",
]
