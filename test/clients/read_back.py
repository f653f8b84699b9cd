"""Reads Parquet and ORC files with pyarrow, for 120_export.pl.

Writes the values of each FILE to FILE.csv, as COPY reads them, and prints the files'
layouts as JSON.
"""

import json
import sys
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.orc
import pyarrow.parquet


def array_element(value: object) -> str:
    if value is None:
        return "NULL"
    return '"' + literal(value).replace("\\", "\\\\").replace('"', '\\"') + '"'


def literal(value: object) -> str:
    if isinstance(value, bytes):
        return "\\x" + value.hex()
    if isinstance(value, list):
        return "{" + ",".join(map(array_element, value)) + "}"
    return str(value)


def csv_field(value: object) -> str:
    return "" if value is None else '"' + literal(value).replace('"', '""') + '"'


def read_parquet(path: str) -> tuple[pyarrow.Table, dict[str, Any]]:
    file = pyarrow.parquet.ParquetFile(path, page_checksum_verification=True)
    groups = [file.metadata.row_group(i) for i in range(file.num_row_groups)]
    columns = [group.column(i) for group in groups for i in range(group.num_columns)]
    return file.read(), {
        "codec": ",".join({column.compression for column in columns}),
        "groups": [group.num_rows for group in groups],
        "filtered": sorted({c.path_in_schema for c in columns if c.bloom_filter_offset}),
    }


def read_orc(path: str) -> tuple[pyarrow.Table, dict[str, Any]]:
    file = pyarrow.orc.ORCFile(path)
    return file.read(), {
        "codec": file.compression,
        "stripes": file.nstripes,
        "stride": file.row_index_stride,
    }


def read_back(path: str) -> dict[str, Any]:
    table, layout = read_orc(path) if path.endswith(".orc") else read_parquet(path)
    table.validate(full=True)
    rows = zip(*(column.to_pylist() for column in table.columns))
    Path(f"{path}.csv").write_bytes(
        "".join(",".join(map(csv_field, row)) + "\n" for row in rows).encode())
    return layout | {"types": {field.name: str(field.type) for field in table.schema}}


print(json.dumps({Path(path).name: read_back(path) for path in sys.argv[1:]}))
