"""The manual's tables, made from the results files."""

Cells = list[list[str]]
NOT_MEASURED = "not measured"
