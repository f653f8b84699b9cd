# Links the library with libFuzzer.  Read after the top Makefile, in a build folder.

# Only these are built again with the sanitizers, to save time.  FUZZ_LEVEL is for -O.
FUZZ_LEVEL ?= 1
FUZZED = $(call sources,$(addprefix src/, \
	chunk/*.c runtime/avx2.c balancer/formula.c index/entry.c \
	$(addprefix storage/,annex.c journal.c log_state.c manifest.c runs.c space.c storage.c) \
	$(addprefix table/,column_options.c key*.c options.c overflow.c patch_body.c pivot.c \
		row.c total.c) \
	$(addprefix tablet/,cleanup.c expiry.c garbage.c log_store.c memtable.c patch.c store.c)))
WRITERS = $(addprefix src/chunk/,%_writer.c builder.c distinct.c encoder.c)
FUZZED := $(filter-out $(WRITERS),$(FUZZED))
HARNESS = $(call sources,test/fuzz/*.c \
	$(addprefix test/unit/support/,memory.c sample.c table.c unit.c))
WRAPPED = palloc palloc0 MemoryContextAlloc MemoryContextAllocHuge repalloc repalloc_huge \
	pfree UnitFail

FUZZ_DIR = fuzz/O$(FUZZ_LEVEL)
SANITIZED_OBJS = $(FUZZED:%.c=$(FUZZ_DIR)/%.o)
HARNESS_OBJS = $(HARNESS:%.c=$(FUZZ_DIR)/%.o)
SANITIZERS = -fsanitize=address,undefined -fno-sanitize-recover=all
LIBFUZZER = $(shell clang -print-file-name=libclang_rt.fuzzer_no_main-$$(uname -m).a)

$(SANITIZED_OBJS): SANITIZERS += -fsanitize=fuzzer-no-link
$(SANITIZED_OBJS) $(HARNESS_OBJS): $(FUZZ_DIR)/%.o: %.c $(srcdir)/test/fuzz/rules.mk
	@$(MKDIR_P) $(@D)
	clang -O$(FUZZ_LEVEL) -gline-tables-only -fPIC -fno-strict-aliasing -Wall -Werror \
		-isystem $(includedir_server) -DUSE_ASSERT_CHECKING $(SANITIZERS) $(CPPFLAGS) \
		-U_FORTIFY_SOURCE -Wno-ignored-attributes -MMD -MP -c -o $@ $<

# Without -Bsymbolic, the sanitizers' own empty hooks would stand in for libFuzzer's.
fuzz/dyntable_fdw.so: $(filter-out $(FUZZED:.c=.o),$(OBJS)) $(SANITIZED_OBJS) $(HARNESS_OBJS) \
		| fuzz/start_asan.so
	clang -shared -o $@ $^ $(LIBFUZZER) -Wl,-Bsymbolic $(WRAPPED:%=-Wl,--wrap=%) \
		$(LDFLAGS) $(SHLIB_LINK) -lxxhash -lstdc++

# Preloaded, this empty library starts ASan before any other's constructor.  Started from
# within one that holds a lock of gettext's, ASan leaves that lock stuck.
fuzz/start_asan.so:
	@$(MKDIR_P) $(@D)
	clang -shared -fPIC -fsanitize=address -Wl,-z,initfirst -o $@ -x c /dev/null

# The last link may have been at another level.
.PHONY: fuzz/dyntable_fdw.so

-include $(SANITIZED_OBJS:.o=.d) $(HARNESS_OBJS:.o=.d)
