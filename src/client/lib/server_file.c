/*
 * server_file.c
 *	  Takes the list of servers from a file, and follows its changes.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/client/lib/server_list.h"

#define MAX_FILE_SIZE (1024 * 1024)
#define BLANKS " \t\r"

/* Returns the text, or NULL. */
static char *
read_text(int file, DynReply *reply)
{
	struct stat status;
	char *text;
	ssize_t length;

	if (file < 0 || fstat(file, &status) != 0)
	{
		dyn_fail(reply, DYN_INVALID, "%m");
		return NULL;
	}
	if (!S_ISREG(status.st_mode) || status.st_size > MAX_FILE_SIZE)
	{
		dyn_fail(reply, DYN_INVALID, "not a regular file of at most 1 MB");
		return NULL;
	}
	text = calloc(status.st_size + 1, 1);
	if (text == NULL)
	{
		dyn_fail_memory(reply);
		return NULL;
	}

	/* One byte more shows that it has grown. */
	do
		length = read(file, text, status.st_size + 1);
	while (length < 0 && errno == EINTR);
	if (length < 0)
		dyn_fail(reply, DYN_INVALID, "%m");
	else if (length != status.st_size)
		dyn_fail(reply, DYN_INVALID, "it changed while it was read");
	else if (memchr(text, '\0', length) != NULL)
		dyn_fail(reply, DYN_INVALID, "it contains a zero byte");
	else
		return text;
	free(text);
	return NULL;
}

/* Trims the line in place. Returns NULL for a blank one or a comment. */
static const char *
content_of(char *line)
{
	char *end = line + strlen(line);

	line += strspn(line, BLANKS);
	while (end > line && strchr(BLANKS, end[-1]) != NULL)
		*--end = '\0';
	return line[0] == '\0' || line[0] == '#' ? NULL : line;
}

static bool
apply_text(DynClient *client, char *text, DynReply *reply)
{
	const char **lines = calloc(strlen(text) + 1, sizeof(char *));
	int count = 0;
	bool is_applied;

	if (lines == NULL)
		return dyn_fail_memory(reply);
	while (text != NULL)
		lines[count++] = content_of(strsep(&text, "\n"));
	is_applied = dyn_replace_servers(client, lines, count, true, reply);
	free(lines);
	return is_applied;
}

/* The caller holds the list's lock. */
static bool
load_file(DynClient *client, const char *path, DynReply *reply)
{
	/* Opening a FIFO would block. */
	int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char *text = read_text(file, reply);
	bool is_loaded = text != NULL && apply_text(client, text, reply);

	if (file >= 0)
		close(file);
	free(text);
	return is_loaded ||
		   dyn_fail(reply, reply->outcome, "could not load server file \"%s\": %s", path,
					reply->message);
}

/* Loading an unchanged list changes nothing, so there is no need to detect changes. */
static void *
watcher_main(void *argument)
{
	DynClient *client = argument;
	DynReply last = {0};
	int64_t loaded_at = dyn_now();

	pthread_mutex_lock(&client->lock);
	while (!client->is_closing)
	{
		DynReply reply = {0};

		if (dyn_condition_wait(&client->wakeup, &client->lock,
							   loaded_at + client->settings[DYN_PROBE_INTERVAL]))
			continue;
		pthread_mutex_unlock(&client->lock);

		pthread_mutex_lock(&client->list_lock);
		if (client->watched_path != NULL)
			load_file(client, client->watched_path, &reply);
		pthread_mutex_unlock(&client->list_lock);
		loaded_at = dyn_now();

		pthread_mutex_lock(&client->lock);
		if (reply.outcome != DYN_OK && strcmp(reply.message, last.message) != 0)
			dyn_log(client, "%s", reply.message);
		last = reply;
	}
	pthread_mutex_unlock(&client->lock);
	return NULL;
}

static bool
watch_file(DynClient *client, const char *path, DynReply *reply)
{
	char *copy;

	if (path == NULL)
		return dyn_fail(reply, DYN_INVALID, "path must not be null");
	copy = strdup(path);
	if (copy == NULL)
		return dyn_fail_memory(reply);

	pthread_mutex_lock(&client->list_lock);
	if (!client->has_watcher)
		client->has_watcher =
			dyn_thread_start(&client->watcher, watcher_main, client, reply);
	if (client->has_watcher && load_file(client, path, reply))
	{
		free(client->watched_path);
		client->watched_path = copy;
	}
	else
		free(copy);
	pthread_mutex_unlock(&client->list_lock);
	return reply->outcome == DYN_OK;
}

DynReply *
DynClientWatchServers(DynClient *client, const char *path)
{
	DynReply *reply = dyn_reply_create(client);

	if (reply->outcome == DYN_OK)
		watch_file(client, path, reply);
	return reply;
}
