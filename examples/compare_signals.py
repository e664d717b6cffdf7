"""Compare signal denoisers with no reference, as you would on a real measurement."""

from pathlib import Path

import pandas as pd

from denoise import compare

SAMPLES = Path(__file__).parents[1] / "sample_data"

result = compare(pd.read_csv(SAMPLES / "signal_noisy.csv")[["value"]], sfreq=250)

# Nothing can score quality here. A method that removes only white noise leaves a structure near 0.
print(result.to_dataframe()[["name", "removed", "structure", "setting"]])
result.save("signals.html", overwrite=True)
