/*
 * client.h
 *	  The state that a client's callers and background threads share.
 *
 * Each server has a thread that probes it, and a watched file has one too. Nobody waits
 * for a server, a file or a thread while holding DynClient.lock.
 */
#ifndef DYN_CLIENT_CLIENT_H
#define DYN_CLIENT_CLIENT_H

#include "src/client/lib/thread.h"

typedef enum DynState
{
	DYN_STATE_CONNECTING,
	DYN_STATE_DOWN,
	DYN_STATE_STANDBY,
	DYN_STATE_PRIMARY,
	DYN_STATE_SUPERSEDED, /* a primary, but another has a later timeline */
	DYN_STATE_DISPUTED	  /* a primary, but so is another on the same timeline */
} DynState;

/* What probes have found out about a server. */
typedef struct DynFindings
{
	DynState state;	  /* its own claim: neither superseded nor disputed */
	int64_t timeline; /* 0 for a standby; remembered while the server is down */
	int64_t started;  /* the same through every pooler of one server */
	int64_t wal_position;
	int64_t statement_timeout;
} DynFindings;

typedef struct DynConnection
{
	PGconn *pg;
	struct DynConnection *next;
} DynConnection;

typedef struct DynServer
{
	/* Constant. */
	DynClient *client;
	char *conninfo;
	char name[256]; /* has no password */
	uint64_t id;
	pthread_t prober;

	/* Under the client's lock. */
	int references; /* one for the list, and one for each request */
	bool is_removed;
	DynFindings found;
	DynState state;
	char problem[DYN_MESSAGE_SIZE]; /* why it is down */
	uint64_t suspicions;			/* how often a request has failed on it */
	uint64_t suspicions_probed;		/* it gets no request until this has caught up */
	int64_t missed_timestamp;		/* it lags behind this one, unless that is 0, */
	int64_t catch_up_position;		/* until it has replayed so much WAL */
	int in_flight;
	int64_t requests;
	DynConnection *idle;
	int nidle;
} DynServer;

typedef enum DynSetting
{
	DYN_POOL_SIZE,
	DYN_TIMEOUT,
	DYN_RETRIES,
	DYN_CHOICES,
	DYN_REPLAY_WAIT,
	DYN_PROBE_INTERVAL,
	DYN_PROBE_TIMEOUT,
	DYN_MAX_BACKOFF,
	DYN_SETTING_COUNT
} DynSetting;

struct DynClient
{
	DynLogger logger;
	void *logger_argument;
	_Atomic int settings[DYN_SETTING_COUNT];

	/* Held throughout a change of the list, and taken before the other lock. */
	pthread_mutex_t list_lock;
	uint64_t last_server_id;
	char *watched_path;
	bool has_watcher;
	pthread_t watcher;

	pthread_mutex_t lock;
	pthread_cond_t wakeup; /* of the background threads */
	bool is_closing;
	DynServer **servers; /* changed under both locks, so either does for reading */
	int nservers;
	struct DynWaiter *waiters; /* oldest first */
	unsigned short random_state[3];
};

/* The caller of these holds the lock. */
extern void dyn_log(const DynClient *client, const char *format, ...) DYN_PRINTF(2);
extern int dyn_random_below(DynClient *client, int limit);

#endif
