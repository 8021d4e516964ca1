"""Files of questions to `Example`s, and the downloads of public data.

Start at `reading.read_examples`. A container (JSON, CSV, a workbook, Parquet) yields a `Record` for
each question. The module in `forms/` that recognises a record's keys makes the common `Row` of it.
`questions` then joins the rows of one question, and finds its answers in its context.
"""
