from . import eeg as eeg
from . import extract as extract
from . import io as io
from . import plot as plot
from . import report as report
from . import signal as signal
from .image import NoiseModel as NoiseModel
from .image import denoise_image as denoise_image
from .image import estimate_noise as estimate_noise
from .metrics import psnr as psnr
from .metrics import snr as snr
from .metrics import ssim as ssim
from .pca.projector import PCAProjector as PCAProjector
from .report import compare as compare
from .report import explain as explain
from .signal import denoise_signal as denoise_signal
from .signal import estimate_signal_noise as estimate_signal_noise

__version__: str
