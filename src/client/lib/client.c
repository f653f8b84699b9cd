/*
 * client.c
 *	  A client's life and settings.
 */
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/client/lib/balance.h"
#include "src/client/lib/server_list.h"

static const struct
{
	const char *name;
	int initial;
	int min;
	int max;
} settings[DYN_SETTING_COUNT] = {
	[DYN_POOL_SIZE] = {"pool_size", 8, 1, 10000},
	[DYN_TIMEOUT] = {"timeout", 30000, 1, INT_MAX},
	[DYN_RETRIES] = {"retries", 3, 0, 100},
	[DYN_CHOICES] = {"choices", 2, 1, 2},
	[DYN_REPLAY_WAIT] = {"replay_wait", 100, 1, 2000},
	[DYN_PROBE_INTERVAL] = {"probe_interval", 1000, 10, 3600000},
	[DYN_PROBE_TIMEOUT] = {"probe_timeout", 3000, 10, 3600000},
	[DYN_MAX_BACKOFF] = {"max_backoff", 5000, 10, 3600000},
};

DynClient *
DynClientCreate(DynLogger logger, void *argument)
{
	DynClient *client = malloc(sizeof(DynClient));

	if (client == NULL)
		return NULL;
	*client = (DynClient){.logger = logger,
						  .logger_argument = argument,
						  .list_lock = PTHREAD_MUTEX_INITIALIZER,
						  .lock = PTHREAD_MUTEX_INITIALIZER,
						  .random_state = {dyn_now(), getpid(), (uintptr_t) client >> 4}};
	for (int i = 0; i < DYN_SETTING_COUNT; i++)
		client->settings[i] = settings[i].initial;
	if (!dyn_condition_init(&client->wakeup))
	{
		free(client);
		return NULL;
	}
	return client;
}

void
DynClientFree(DynClient *client)
{
	if (client == NULL)
		return;

	pthread_mutex_lock(&client->lock);
	client->is_closing = true;
	pthread_cond_broadcast(&client->wakeup);
	pthread_mutex_unlock(&client->lock);
	if (client->has_watcher)
		pthread_join(client->watcher, NULL);
	dyn_install_servers(client, NULL, 0);

	pthread_cond_destroy(&client->wakeup);
	pthread_mutex_destroy(&client->lock);
	pthread_mutex_destroy(&client->list_lock);
	free(client->watched_path);
	free(client);
}

static bool
reject_name(const char *name, DynReply *reply)
{
	dyn_fail(reply, DYN_INVALID, "unrecognized setting \"%s\"; the settings are", name);
	for (int i = 0; i < DYN_SETTING_COUNT; i++)
		dyn_fail(reply, DYN_INVALID, "%s%s %s", reply->message, i > 0 ? "," : "",
				 settings[i].name);
	return false;
}

static bool
change_setting(DynClient *client, const char *name, const char *value, DynReply *reply)
{
	int i = 0;
	char *end;
	long long number;

	if (name == NULL || value == NULL)
		return dyn_fail(reply, DYN_INVALID, "setting's name and value must not be null");
	while (strcmp(name, settings[i].name) != 0)
	{
		if (++i == DYN_SETTING_COUNT)
			return reject_name(name, reply);
	}
	number = strtoll(value, &end, 10);
	if (end == value || *end != '\0' || number < settings[i].min ||
		number > settings[i].max)
		return dyn_fail(reply, DYN_INVALID,
						"setting \"%s\" must be an integer from %d to %d", name,
						settings[i].min, settings[i].max);

	/* A larger pool lets waiters in, and a shorter interval ends sleeps. */
	pthread_mutex_lock(&client->lock);
	client->settings[i] = (int) number;
	dyn_serve_waiters(client);
	pthread_cond_broadcast(&client->wakeup);
	pthread_mutex_unlock(&client->lock);
	return true;
}

DynReply *
DynClientSet(DynClient *client, const char *name, const char *value)
{
	DynReply *reply = dyn_reply_create(client);

	if (reply->outcome == DYN_OK)
		change_setting(client, name, value, reply);
	return reply;
}

void
dyn_log(const DynClient *client, const char *format, ...)
{
	char message[DYN_MESSAGE_SIZE];
	va_list arguments;

	if (client->logger == NULL)
		return;
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	client->logger(client->logger_argument, message);
}

int
dyn_random_below(DynClient *client, int limit)
{
	return (int) (erand48(client->random_state) * limit);
}
