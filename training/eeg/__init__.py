"""Fitting the judges of denoise/eeg/steps/judging."""
