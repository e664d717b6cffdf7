"""Signal processing that several denoisers share. Time is the last axis."""
