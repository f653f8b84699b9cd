"""The rows that most workloads write.  driver.c and driver_rocksdb.c make up the same."""

BATCH = 1000
ROW_BYTES = 120
COLUMNS = "id bigint NOT NULL, n bigint, payload text"
# Of 16 hexadecimal digits each.
PAYLOAD_WORDS = 6
# Multiplying by a prime, modulo a smaller row count, visits each row once, in no order.
SCATTER_PRIME = 2654435761
OVERWRITE = "ON CONFLICT (id) DO UPDATE SET n = excluded.n, payload = excluded.payload"


def hex_words(count: int, serial: str = "i") -> str:
    """An expression for random text.  The set bit keeps to_hex from dropping a leading zero."""
    return " || ".join(f"to_hex(hashint8extended({serial}, {seed}) | {1 << 60})"
                       for seed in range(1, count + 1))


def serials(first: object, last: object) -> str:
    return f"(SELECT generate_series(({first})::bigint, ({last})::bigint)) AS s (i)"


def scattered(rows: int, serial: str = "i") -> str:
    """The loaded row that a serial number overwrites."""
    return f"{serial} * {SCATTER_PRIME} % {rows}"
