"""Delimited text: reading its numeric columns, and writing it again with only those cells changed."""

from denoise.io.tables.roles import sample_columns, signal_columns
from denoise.io.tables.table import Column, Table, read_table, write_table

__all__ = ["Column", "Table", "read_table", "sample_columns", "signal_columns", "write_table"]
