"""Writes the Parquet and ORC files of test/t/121_import.pl into a folder."""

import datetime as dt
import sys
import uuid
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import orc, parquet

Columns = dict[str, Any]


def scalars() -> Columns:
    """Two extreme values of each type, and a null."""
    types = {
        "bool": (pa.bool_(), True, False),
        "i8": (pa.int8(), -128, 127),
        "i64": (pa.int64(), -(2**63), 2**63 - 1),
        "u8": (pa.uint8(), 0, 255),
        "u16": (pa.uint16(), 0, 2**16 - 1),
        "u32": (pa.uint32(), 0, 2**32 - 1),
        "u64": (pa.uint64(), 0, 2**64 - 1),
        "f16": (pa.float16(), -65504.0, 2.0**-24),
        "f32": (pa.float32(), 0.1, float("-inf")),
        "f64": (pa.float64(), 5e-324, float("nan")),
        "d32": (pa.decimal32(9, 9), Decimal("-0.000000001"), Decimal("0.999999999")),
        "d128": (pa.decimal128(38, 10), Decimal("-" + "9" * 28 + ".0000000001"), Decimal(0)),
        "d256": (pa.decimal256(76, 0), Decimal("-" + "9" * 76), Decimal(2**64)),
        "date": (pa.date32(), -719163, 2932897),
        "time": (pa.time32("ms"), 1, 86399999),
        "ts": (pa.timestamp("us"), -1, 2**63 - 1),
        "ns": (pa.timestamp("ns"), -1000, 1000),
        "tz": (pa.timestamp("ms", "Asia/Tokyo"), 0, -62135596800001),
        "span": (pa.duration("us"), -1, 100 * 3600 * 10**6),
        "text": (pa.large_string(), "", "\\N\t\u00e9"),
        "view": (pa.string_view(), "short", "longer than twelve bytes"),
        "dict": (pa.dictionary(pa.int8(), pa.string()), "x", "y"),
        "bytes": (pa.binary(), b"", b"\x00\xff\\"),
        "fixed": (pa.binary(2), b"ab", b"\x00\x00"),
        "uuid": (pa.uuid(), uuid.UUID(int=1).bytes, uuid.UUID(int=2**128 - 1).bytes),
        "json": (pa.json_(), '{"a": 1}', "[]"),
        "null": (pa.null(), None, None),
    }
    return {name: pa.array([a, b, None], kind) for name, (kind, a, b) in types.items()}


def nested() -> Columns:
    record = pa.struct([("f", pa.float64()), ("b", pa.binary()), ('q"', pa.string())])
    return {
        "ints": pa.array([[1, None], [], None], pa.list_(pa.int32())),
        "texts": pa.array([["NULL", None], ['"\\,{'], None]),
        "ragged": pa.array([[[1], [2, 3], None], [], None]),
        "record": pa.array([(float("nan"), b"\x01", "\n"), (1.5, None, None), None], record),
        "map": pa.array([[(1, "a"), (2, None)], [], None], pa.map_(pa.int32(), pa.string())),
    }


def main() -> None:
    folder = Path(sys.argv[1])

    def write(name: str, columns: Columns, **options: Any) -> None:
        writer = orc if name.endswith(".orc") else parquet
        writer.write_table(pa.table(columns), str(folder / name), **options)

    write("scalars.parquet", scalars())
    for extension in "parquet", "orc":
        write(f"nested.{extension}", nested())
        write(f"empty.{extension}", {name: array[:0] for name, array in nested().items()})

    numbers = {"n": pa.array(range(3000))}
    for codec in "none", "snappy", "gzip", "brotli", "lz4", "zstd":
        write(f"codec_{codec}.parquet", numbers, compression=codec, row_group_size=700)
    for codec in "uncompressed", "snappy", "zlib", "lz4", "zstd":
        write(f"codec_{codec}.orc", numbers, compression=codec, stripe_size=1, batch_size=700)

    far = [dt.datetime(1, 1, 1, 0, 0, 0, 1), dt.datetime(9999, 12, 31, 23, 59, 59, 999999)]
    write("int96.parquet", {"v": far, "list": [far, []]}, use_deprecated_int96_timestamps=True)
    write("far.orc", {"v": far})
    write("nanos.parquet", {"v": pa.array([0] * 1500 + [1600], pa.timestamp("ns"))})
    write("zoned.orc", {"v": pa.array([0], pa.timestamp("s", "UTC"))})
    write("doubles.parquet", {"v": [2.0**60, 1 / 3]})
    write("single.parquet", {"v": pa.array([0.1], pa.float32())})
    write("binary.parquet", {"v": [b"plain", b"\xff"]})
    write("twice.parquet", {"v": pa.array([[("k", 1), ("k", 2)]], pa.map_("string", "int8"))})
    members = [pa.array([7, 0]), pa.array(["", "x"])]
    write("union.orc", {"v": pa.UnionArray.from_sparse(pa.array([0, 1], pa.int8()), members)})

    write("damaged.parquet", numbers, compression="none", write_page_checksum=True)
    damaged = bytearray((folder / "damaged.parquet").read_bytes())
    (folder / "cut.parquet").write_bytes(damaged[:-20])
    damaged[1000] ^= 1
    (folder / "damaged.parquet").write_bytes(damaged)


if __name__ == "__main__":
    main()
