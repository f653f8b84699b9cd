# Unit tests of the code that needs no server, under ASan and UBSan.
# Each test_*.c is one program that prints TAP.  UNIT_SEED=N tries other random cases.

PG_CONFIG ?= pg_config
ROOT = ../..
BUILD_DIR ?= $(ROOT)/build/unit

# A program links only those of these that it uses.
PURE = src/balancer/planner.c src/balancer/moves.c \
	src/chunk/*.c src/runtime/avx2.c src/runtime/bytes.c src/runtime/simd.c \
	src/storage/annex.c src/storage/manifest.c \
	src/storage/log_state.c src/storage/runs.c src/storage/space.c \
	src/tablet/cleanup.c src/tablet/expiry.c src/tablet/garbage.c \
	src/tablet/policy.c src/tablet/retention.c test/unit/support/*.c

objects = $(patsubst $(ROOT)/%.c,$(BUILD_DIR)/%.o,$(wildcard $(addprefix $(ROOT)/,$(1))))
LIBRARY_OBJECTS = $(call objects,$(PURE))
TEST_OBJECTS = $(call objects,test/unit/test_*.c)
PROGRAMS = $(TEST_OBJECTS:.o=)

UNIT_FLAGS ?= -O1 -fsanitize=address,undefined -fno-sanitize-recover=all
CFLAGS = -g -Wall -Wextra -Werror -Wno-unused-parameter -fno-strict-aliasing $(UNIT_FLAGS)
CPPFLAGS := -D_GNU_SOURCE -DUSE_ASSERT_CHECKING=1 -I$(ROOT) \
	-isystem $(shell $(PG_CONFIG) --includedir-server) -idirafter $(ROOT)/scripts/include

# PostgreSQL's headers send printf and qsort to libpgport.
PGPORT := $(firstword $(wildcard \
	$(addsuffix /libpgport.a,$(shell $(PG_CONFIG) --pkglibdir --libdir))))
LDLIBS = $(PGPORT) -llz4 -lzstd -lm

check: $(PROGRAMS)
	@status=0; for program in $^; do $$program || status=1; done; exit $$status

$(PROGRAMS) $(BUILD_DIR)/bench/planner: %: %.o $(BUILD_DIR)/libpure.a
	$(CC) $(CFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD_DIR)/libpure.a: $(LIBRARY_OBJECTS)
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD_DIR)/%.o: $(ROOT)/%.c Makefile
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(CPPFLAGS) -MMD -MP -c -o $@ $<

-include $(LIBRARY_OBJECTS:.o=.d) $(TEST_OBJECTS:.o=.d)

.PHONY: check
