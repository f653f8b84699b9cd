"""Prints the bytes that data takes in other formats.  The only script that needs pyarrow.

Usage: arrow_sizes.py table FILE NAME:TYPE...   the rows of a CSV file as ORC, then as Parquet
       arrow_sizes.py lines FILE                its lines, each compressed alone by zstd
       arrow_sizes.py version                   pyarrow's version
"""
# mypy: disable-error-code=import

import re
import sys
from typing import Any

import pyarrow
import pyarrow.csv
import pyarrow.orc
import pyarrow.parquet

ZSTD_LEVEL = 3
# The default of ORC's Java writer.  pyarrow's, 0, turns dictionaries off and gives a larger file.
ORC_OPTIONS = {"dictionary_key_size_threshold": 0.8}
TYPES = {"boolean": "bool", "smallint": "int16", "integer": "int32", "bigint": "int64",
         "real": "float32", "double precision": "float64", "text": "string", "date": "date32",
         "timestamp without time zone": "timestamp[us]"}


def arrow_type(sql_type: str) -> Any:
    if match := re.fullmatch(r"numeric\((\d+),(\d+)\)", sql_type):
        return pyarrow.decimal128(int(match[1]), int(match[2]))
    return pyarrow.type_for_alias(TYPES[sql_type])


def table_sizes(path: str, columns: list[str]) -> list[int]:
    types = {name: arrow_type(sql_type) for name, sql_type in (c.split(":") for c in columns)}
    # As COPY writes them.
    conversion = pyarrow.csv.ConvertOptions(
        column_types=types, true_values=["t"], false_values=["f"], null_values=[""],
        strings_can_be_null=True, quoted_strings_can_be_null=False)
    table = pyarrow.csv.read_csv(path, pyarrow.csv.ReadOptions(column_names=list(types)),
                                 convert_options=conversion)
    sizes = []
    for module, options in ((pyarrow.orc, ORC_OPTIONS), (pyarrow.parquet, {})):
        sink = pyarrow.BufferOutputStream()
        module.write_table(table, sink, compression="zstd", **options)
        sizes.append(sink.getvalue().size)
    return sizes


def line_sizes(path: str) -> int:
    codec = pyarrow.Codec("zstd", ZSTD_LEVEL)
    with open(path, "rb") as file:
        return sum(codec.compress(line.rstrip(b"\n")).size for line in file)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["table", path, *columns]:
            print(*table_sizes(path, columns))
        case ["lines", path]:
            print(line_sizes(path))
        case ["version"]:
            print(pyarrow.__version__)
        case _:
            sys.exit(__doc__)
