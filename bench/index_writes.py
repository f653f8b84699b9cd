"""Building secondary indexes, and writing to a table that has two."""

from functools import partial

from report import Metric
from rows import BATCH, hex_words, scattered, serials
from server import DYNTABLE, Session, timed
from workloads import Bench

INDEXES = {"accounts_by_code": "code", "accounts_by_email": "email"}
# Heap is many times slower with them, so a round has only this part of the usual rows.
SHORTER = 8
UPSERT = Metric("upsert, two indexes, rows/s", min_ratio=4)
COPY = Metric("copy, two indexes, rows/s", min_ratio=6)


def select_accounts(first: object, last: object, key: str = "i") -> str:
    """Every indexed value is in no order, and follows the serial number."""
    return (f"SELECT hashint8extended({key}, 0), hashint8extended(i, 1),"
            f" left({hex_words(1)}, 12) || '@example.com', i, repeat({hex_words(2)}, 2)"
            f" FROM {serials(first, last)}")


def load_accounts(bench: Bench) -> None:
    for session in bench.sessions:
        print(f"  {session.engine:8}  loading {bench.options.rows:,} rows", flush=True)
        key = ", PRIMARY KEY (id)" if session.engine == DYNTABLE else ""
        session.run("CREATE TABLE accounts"
                    f" (id bigint NOT NULL, code bigint, email text, n bigint, payload text{key});"
                    f" INSERT INTO accounts {select_accounts(0, bench.options.rows - 1)}")
        session.run("SELECT dyntable.compact('accounts')" if key
                    else "ALTER TABLE accounts ADD PRIMARY KEY (id)")
        bench.tidy(session, "accounts")


def build_indexes(session: Session) -> None:
    for name, column in INDEXES.items():
        session.run(f"CREATE INDEX {name} ON accounts ({column})")


def index_writes(bench: Bench) -> None:
    """building two secondary indexes, then upserts that change both, and COPY"""
    options = bench.options
    batches = max(1, bench.batches_per_client // SHORTER)
    count = batches * options.clients * BATCH
    bench.report.note(f"A round with two indexes is shorter: {count:,} rows.")

    load_accounts(bench)
    for session in bench.sessions:
        seconds = timed(partial(build_indexes, session))
        bench.report.add(Metric("index build, entries/s", min_ratio=1), session.engine,
                         len(INDEXES) * options.rows / seconds)
        session.settle(options.quiet / 2)

    select = select_accounts(":first", ":last", key=scattered(options.rows))
    upsert = (f"INSERT INTO accounts {select} ON CONFLICT (id) DO UPDATE SET code = excluded.code,"
              " email = excluded.email, n = excluded.n, payload = excluded.payload")
    for number, session in bench.rounds():
        first = options.rows + 2 * number * count
        bench.measure_write(session, UPSERT,
                            partial(bench.write_batches, session, upsert, first, batches), count)
        rows = select_accounts(first + count, first + 2 * count - 1)
        with bench.copy_of_query(session, "accounts", rows) as command:
            bench.measure_write(session, COPY, partial(session.run, command), count)

    for session in bench.sessions:
        session.expect(f"SELECT count(*) FROM accounts WHERE n >= {options.rows}",
                       2 * options.rounds * count)
        session.run("DROP TABLE accounts")
