/*
 * A file is named by a hash of its module and recipe.  It holds a shared library and then
 * its CRC: the loader would crash on a torn one, and nothing here is synced.
 */
#include "postgres.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <utime.h>

#include "common/cryptohash.h"
#include "common/file_utils.h"
#include "common/sha2.h"
#include "port/pg_crc32c.h"
#include "storage/fd.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "src/wasm/cache.h"
#include "src/wasm/program.h"
#include "src/wasm/settings.h"
#include "src/wasm/wasm2c.h"

#define SUFFIX ".wasm.so"
#define UNUSED_LIFETIME ((time_t) 30 * SECS_PER_DAY)

/* Base backups and pg_rewind leave out a name with this prefix. */
#define BUILD_FOLDER PG_TEMP_FILE_PREFIX "_wasm"

static char *
cache_path(const char *folder, const WasmBinary *binary)
{
	pg_cryptohash_ctx *hash = pg_cryptohash_create(PG_SHA256);
	uint8 digest[PG_SHA256_DIGEST_LENGTH];
	char name[2 * sizeof(digest) + 1] = {0};
	StringInfoData key;

	initStringInfo(&key);
	WasmDescribeRecipe(&key);
	appendBinaryStringInfo(&key, binary->anonymous.data, binary->anonymous.len);
	if (pg_cryptohash_init(hash) < 0 ||
		pg_cryptohash_update(hash, (uint8 *) key.data, key.len) < 0 ||
		pg_cryptohash_final(hash, digest, sizeof(digest)) < 0)
		elog(ERROR, "could not hash a module: %s", pg_cryptohash_error(hash));
	pg_cryptohash_free(hash);
	hex_encode((char *) digest, sizeof(digest), name);
	return psprintf("%s/%s" SUFFIX, folder, name);
}

static pg_crc32c
checksum(const char *bytes, Size size)
{
	pg_crc32c crc;

	INIT_CRC32C(crc);
	COMP_CRC32C(crc, bytes, size);
	FIN_CRC32C(crc);
	return crc;
}

/* NULL if the file is missing, damaged, or was built for another system. */
static void *
open_library(const char *path)
{
	StringInfoData contents;
	pg_crc32c crc;
	int size;

	if (!WasmReadFile(path, &contents, true) || contents.len <= (int) sizeof(crc))
		return NULL;
	size = contents.len - sizeof(crc);
	crc = checksum(contents.data, size);
	if (memcmp(&crc, contents.data + size, sizeof(crc)) != 0)
		return NULL;

	/* If this fails, the file is only compiled again sooner. */
	(void) utime(path, NULL);
	return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

static void
remove_unused_files(const char *folder)
{
	DIR *entries = AllocateDir(folder);
	const struct dirent *entry;

	while ((entry = ReadDir(entries, folder)) != NULL)
	{
		char *path = psprintf("%s/%s", folder, entry->d_name);
		const char *suffix = strstr(entry->d_name, SUFFIX);
		struct stat status;

		if (suffix != NULL && strcmp(suffix, SUFFIX) == 0 && stat(path, &status) == 0 &&
			status.st_mtime < time(NULL) - UNUSED_LIFETIME)
			(void) unlink(path);
	}
	FreeDir(entries);
}

static void
make_folder(const char *path)
{
	if (MakePGDirectory(path) != 0 && errno != EEXIST)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not create directory \"%s\": %m", path),
				errhint("See the setting \"dyntable_wasm.cache_directory\"."));
}

/*
 * One process compiles at a time, until it closes the descriptor.  A lock of
 * PostgreSQL's would not keep apart the workers of one query.
 */
static int
lock_folder(const char *folder)
{
	int lock;

	make_folder(folder);
	lock = OpenTransientFile(folder, O_RDONLY | O_CLOEXEC);
	while (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) != 0)
	{
		if (lock < 0 || errno != EWOULDBLOCK)
			ereport(ERROR, errcode_for_file_access(),
					errmsg("could not lock directory \"%s\": %m", folder));
		WasmPause();
	}
	return lock;
}

static void
build_library(const WasmBinary *binary, const char *folder, const char *path)
{
	char *build_folder = psprintf("%s/" BUILD_FOLDER, folder);

	/* A crash may have left it. */
	if (access(build_folder, F_OK) == 0)
		rmtree(build_folder, true);
	make_folder(build_folder);
	PG_TRY();
	{
		const char *built = WasmCompile(binary, build_folder);
		StringInfoData contents;
		pg_crc32c crc;

		WasmReadFile(built, &contents, false);
		crc = checksum(contents.data, contents.len);
		appendBinaryStringInfo(&contents, (char *) &crc, sizeof(crc));
		WasmWriteFile(built, &contents);
		if (rename(built, path) != 0)
			ereport(ERROR, errcode_for_file_access(),
					errmsg("could not rename file \"%s\" to \"%s\": %m", built, path));
	}
	PG_FINALLY();
	{
		rmtree(build_folder, true);
	}
	PG_END_TRY();
}

static void *
open_or_build_library(const WasmBinary *binary)
{
	/* A reload may change the setting while we wait. */
	const char *folder = pstrdup(wasm_cache_directory);
	const char *path = cache_path(folder, binary);
	void *library = open_library(path);
	int lock;

	if (library != NULL)
		return library;

	lock = lock_folder(folder);
	library = open_library(path);
	if (library == NULL)
	{
		remove_unused_files(folder);
		build_library(binary, folder, path);
		library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	}
	if (library == NULL)
		ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR),
				errmsg("could not load compiled WebAssembly module: %s", dlerror()),
				errhint("Set \"dyntable_wasm.cache_directory\" to a folder whose file "
						"system allows programs."));
	CloseTransientFile(lock);
	return library;
}

static void
close_library(void *library)
{
	dlclose(library);
}

const WasmCode *
WasmLoadCode(const WasmBinary *binary)
{
	MemoryContextCallback *closer = palloc(sizeof(MemoryContextCallback));
	MemoryContext work = AllocSetContextCreate(
		CurrentMemoryContext, "WebAssembly compilation", ALLOCSET_DEFAULT_SIZES);
	MemoryContext owner = MemoryContextSwitchTo(work);
	const WasmCode *code;

	closer->func = close_library;
	closer->arg = open_or_build_library(binary);
	MemoryContextRegisterResetCallback(owner, closer);
	MemoryContextSwitchTo(owner);
	MemoryContextDelete(work);

	code = dlsym(closer->arg, WASM_CODE_SYMBOL);
	if (code == NULL)
		elog(ERROR, "compiled WebAssembly module has no code: %s", dlerror());
	return code;
}
