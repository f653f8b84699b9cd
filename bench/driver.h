/*
 * driver.h
 *	  What the drivers of PostgreSQL and of RocksDB share: the rows, and the clients.
 */
#ifndef BENCH_DRIVER_H
#define BENCH_DRIVER_H

#include <stdbool.h>
#include <stdint.h>

/* As in rows.py. */
#define BATCH 1000
#define PAYLOAD_BYTES 96
#define RANGE_ROWS 100

/* Does one request, from a random serial number on, and returns what counts for a rate.
 */
typedef int (*Request)(int client, int64_t serial);

extern _Noreturn void Fail(const char *message);
extern int64_t Number(const char *text);
extern int64_t Hash(int64_t value, int seed);
extern int64_t Scatter(int64_t serial, int64_t rows);
extern void CheckRow(int64_t key, int64_t n, int64_t payload_bytes);
extern void CheckRangeEnd(int found, int64_t last_key, int64_t rows);
extern void RunClients(int clients, void (*work)(int client));
extern double MeasureRate(Request request, int clients, int64_t seconds, int64_t rows);

#endif
