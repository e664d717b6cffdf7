from .cleaner import Cleaner as Cleaner
from .cleaner import clean as clean
from .erp.api import ERPDenoiser as ERPDenoiser
from .erp.api import denoise_erp as denoise_erp
from .summary import STEPS as STEPS
from .summary import Span as Span
from .summary import StepSummary as StepSummary
from .summary import Summary as Summary
