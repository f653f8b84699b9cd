"""
What a step may do, and how often. To cover a new feature, add a line here.

An operation raises Failure if it finds a fault, and returns whether it took
effect: False if it does not apply, or if both twins refused it.
"""

from collections.abc import Callable
from random import Random

import analysis
import counters
import expiry
import faults
import formats
import index_reads
import indexes
import lifecycle
import maintenance
import queues
import reads
import tablets
import transactions
import writes
from world import World

Operation = Callable[[World, Random], bool]

WEIGHTS: dict[Operation, float] = {
    writes.insert: 8,
    writes.insert_select: 4,
    writes.insert_from_history: 1,
    writes.copy: 2,
    writes.insert_or_skip: 3,
    writes.blind_upsert: 5,
    writes.reading_upsert: 4,
    writes.update: 7,
    writes.update_key: 3,
    writes.shift_keys: 2,
    writes.delete: 6,
    writes.lock_rows: 2,
    reads.read: 20,
    formats.read_by_value: 12,
    analysis.read_report: 4,
    analysis.read_in_parallel: 1.5,
    index_reads.read_by_index: 10,
    reads.read_by_generic_plan: 1,
    reads.read_everything: 3,
    reads.remember: 2,
    reads.read_past: 6,
    reads.replay_changes: 2,
    reads.declare_cursor: 3,
    reads.fetch: 6,
    counters.add: 5,
    counters.add_often: 1,
    counters.reset: 1.5,
    counters.annotate: 1,
    counters.read_counters: 3,
    counters.read_past_counters: 1,
    counters.fold: 2,
    queues.append: 5,
    queues.push: 1.5,
    queues.consume: 3,
    queues.trim: 1,
    queues.read_queue: 3,
    queues.maintain_queue: 2,
    queues.alter_queue: 0.3,
    transactions.commit: 8,
    transactions.rollback: 2,
    transactions.savepoint: 4,
    transactions.end_savepoint: 4,
    transactions.prepare: 1.5,
    transactions.finish_prepared: 4,
    transactions.change_setting: 2,
    transactions.work_in_another_database: 0.5,
    maintenance.flush: 5,
    maintenance.compact: 2,
    tablets.reshard_by_count: 3,
    tablets.reshard_by_pivots: 1,
    tablets.move_or_compact_tablet: 1.5,
    tablets.balance: 0.4,
    maintenance.verify: 1,
    maintenance.vacuum: 0.7,
    maintenance.checkpoint: 0.2,
    maintenance.fill_memory: 0.15,
    maintenance.add_column: 0.4,
    maintenance.drop_column: 0.3,
    maintenance.truncate: 0.25,
    maintenance.change_option: 0.5,
    formats.change_format: 1,
    formats.change_bloom_filters: 0.3,
    formats.change_hunk_limit: 0.6,
    formats.rename_column: 0.25,
    formats.change_type: 0.3,
    indexes.create_index: 0.8,
    indexes.replace_unique_index: 0.4,
    indexes.drop_or_rebuild_index: 0.25,
    indexes.build_online: 0.4,
    indexes.fault_in_build: 0.25,
    lifecycle.create_snapshot: 1.5,
    lifecycle.drop_snapshot: 1.5,
    lifecycle.read_chunks: 1.5,
    lifecycle.change_state: 0.3,
    lifecycle.convert: 0.4,
    expiry.expire_by_column: 0.7,
    expiry.stop_expiring: 0.5,
    expiry.expire_by_age: 0.2,
    faults.restart: 0.2,
    faults.kill_backend: 0.15,
    faults.disconnect: 0.2,
    faults.fault_in_commit: 0.5,
    faults.fault_in_maintenance: 0.7,
    faults.fault_in_reshard: 0.4,
    faults.fault_in_workers: 0.3,
}
