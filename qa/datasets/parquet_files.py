"""Records from Parquet, in which the Hugging Face hub stores datasets."""

from collections.abc import Iterator

import pyarrow as pa
from pyarrow import parquet

from qa.datasets.json_files import unnested
from qa.datasets.rows import FormatError, Record
from qa.text.decoding import MAX_BYTES

_BATCH_ROWS = 128


def parquet_records(data: bytes) -> Iterator[Record]:
    number = size = 0
    try:
        for batch in parquet.ParquetFile(pa.BufferReader(data)).iter_batches(_BATCH_ROWS):
            if (size := size + batch.nbytes) > MAX_BYTES:
                raise FormatError("unpacked", f"it is over the limit of {MAX_BYTES:,} bytes.")
            for values in batch.to_pylist():
                yield from unnested(f"row {(number := number + 1)}", values)
    except (pa.ArrowException, OSError, ValueError) as error:
        cause = f"the Parquet data is damaged or cut off ({' '.join(str(error).split())})."
        raise FormatError(f"row {number + 1}", cause) from None
