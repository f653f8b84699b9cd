/*
 * fuzz.h
 *	  What the fuzzers share.
 *
 * An input is a list of parts, each after its size (2 bytes). A mutation changes one
 *part, so a block can grow or shrink and leave the others as they are. The first part is
 *a header: a byte that chooses a decoder, and then that decoder's parameters.
 */
#ifndef FUZZ_H
#define FUZZ_H

#include "src/index/index.h"
#include "src/tablet/tablet.h"
#include "test/unit/support/unit.h"

#define FUZZ_MAX_PARTS 400

/* Each part is an allocation of its own. Those past "count" are empty. */
typedef struct FuzzInput
{
	DynByteReader header;
	int count;
	DynSlice parts[FUZZ_MAX_PARTS];
} FuzzInput;

/* Returns false, or raises an error, if it finds the input unsound. */
typedef bool (*FuzzDecoder)(FuzzInput *input);

typedef struct Fuzzer
{
	const char *name;

	/* Opens what the decoders need, and makes the seeds. */
	void (*prepare)(void);

	/* Inputs store the index, so add new ones at the end. */
	const FuzzDecoder *decoders;
	int ndecoders;

	/* Is this SQLSTATE an answer to bad input, as XX001 always is? May be NULL. */
	bool (*expects)(int code);
} Fuzzer;

extern const Fuzzer chunk_fuzzer;
extern const Fuzzer journal_fuzzer;
extern const Fuzzer key_fuzzer;
extern const Fuzzer manifest_fuzzer;
extern const Fuzzer option_fuzzer;

/* A seed is begun, given parameters and parts, and saved. Its decoder must accept it. */
extern void FuzzBeginSeed(FuzzDecoder decoder);
extern void FuzzAddParameter(uint64 value, int width);
extern void FuzzAddPart(DynSlice part);
extern void FuzzSaveSeed(void);

/* Fails unless all of the bytes may be read. */
extern void FuzzTouch(DynSlice bytes);

/* What is allocated in this context comes from UnitAllocate. */
extern MemoryContext fuzz_context;

/* These open what tables.sql has made, for good. */
extern Relation FuzzOpenRelation(const char *name);
extern DynTable *FuzzOpenTable(const char *name);
extern DynTablet *FuzzTabletOf(const DynTable *table);

/* A schema of all_types, with up to three columns in the key. It takes three parameters.
 */
extern DynSchema *FuzzKeySchema(FuzzInput *input);

/* Calls "found" with the parameters of such a schema, and a key of it. */
extern void FuzzListKeys(void (*found)(uint32 columns, const DynSchema *schema,
									   DynSlice key));

#endif /* FUZZ_H */
