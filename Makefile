# An ordinary PGXS makefile, and shortcuts to scripts that use a scratch cluster.
# See docs/contributing.md.

PG_CONFIG ?= pg_config
override srcdir := $(patsubst %/,%,$(dir $(firstword $(MAKEFILE_LIST))))

SHORTCUTS = demo psql shards test soak fuzz valgrind lint bench dist deb test-install coverage test-versions

# The shortcuts install what is missing, PGXS included, so they must not need it.
ifneq ($(filter-out $(SHORTCUTS),$(or $(MAKECMDGOALS),all)),)

sources = $(patsubst $(srcdir)/%,%,$(sort $(wildcard $(addprefix $(srcdir)/,$(1)))))

MODULE_big = dyntable_fdw
PGFILEDESC = "dyntable_fdw - dynamic tables"
OBJS = $(patsubst %.c,%.o,$(filter-out src/wasm/%,$(call sources,dyntable_fdw.c src/*/*.c)))
SHLIB_LINK = -llz4 -lzstd -lm
PG_CPPFLAGS = -I$(srcdir) -idirafter $(srcdir)/scripts/include

# The server's own C++ compiler may not be installed here.
FARMHASH_CXX ?= c++
ifndef WITH_FARMHASH
WITH_FARMHASH := $(shell $(FARMHASH_CXX) -E -x c++ -include farmhash.h /dev/null \
	>/dev/null 2>&1 && echo yes)
endif
ifeq ($(WITH_FARMHASH),yes)
OBJS += src/admin/fingerprint.o
SHLIB_LINK += -lfarmhash
PG_CPPFLAGS += -DDYN_HAVE_FARMHASH
endif

# EXTENSION would want the control file in the top folder.
MODULEDIR = extension
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" \
	$(srcdir)/control/dyntable_fdw.control)
# Every later version is the first and then its updates; see docs/releasing.md.
DATA = $(call sources,control/*.control control/dyntable_fdw--*--*.sql)
DATA_built = extension/dyntable_fdw--0.1.sql
SCRIPT_PARTS = dyntable_fdw--0.1 queues conversion_plan conversion_steps tablets shards

REGRESS = $(basename $(notdir $(call sources,sql/*.sql)))
REGRESS_OPTS = --load-extension=dyntable_fdw --encoding=UTF8 --no-locale

EXTRA_CLEAN = $(OBJS:.o=.d) build

override with_llvm = no
override autodepend =

PGXS := $(shell $(PG_CONFIG) --pgxs)
ifeq ($(wildcard $(PGXS)),)
$(error "$(PG_CONFIG)" leads to no PGXS: set PG_CONFIG, or run scripts/setup)
endif
include $(PGXS)

# A server built elsewhere may name a compiler, and a warning, that we lack.
ifeq ($(shell command -v $(firstword $(CC))),)
CC = cc
override CFLAGS := $(filter-out -Wmissing-variable-declarations,$(CFLAGS))
endif

# Out of tree, take only sources from the source tree: its objects may be another server's.
override VPATH =
vpath %.c $(srcdir)

src/admin/fingerprint.o: $(srcdir)/src/admin/fingerprint.cc
	@$(MKDIR_P) $(@D)
	$(FARMHASH_CXX) -O2 -fPIC -fno-exceptions -I$(srcdir) -c -o $@ $<

$(filter-out src/admin/fingerprint.o,$(OBJS)): %.o: %.c
	@$(MKDIR_P) $(@D)
	$(CC) $(CFLAGS) $(CPPFLAGS) -MMD -MP -c -o $@ $<

# Their loops are written for the compiler to vectorise.
src/chunk/packed.o src/chunk/row_set.o src/vector/kernels.o: CFLAGS += $(CFLAGS_VECTORIZE)

-include $(OBJS:.o=.d)

$(DATA_built): $(SCRIPT_PARTS:%=$(srcdir)/control/%.sql)
	@$(MKDIR_P) $(@D)
	cat $^ > $@

ifneq ($(WITH_CLIENT),no)
include $(wildcard $(srcdir)/src/client/*/rules.mk)
endif
ifneq ($(WITH_WASM),no)
include $(srcdir)/src/wasm/rules.mk
endif

# PGXS's ISOLATION cannot run each spec under two access methods.
installcheck: installcheck-isolation
installcheck-isolation:
	PG_CONFIG='$(PG_CONFIG)' $(srcdir)/scripts/test --installed isolation

.PHONY: installcheck-isolation

endif

demo psql shards test lint dist deb:
	@$(srcdir)/scripts/setup $@
	@PG_CONFIG='$(PG_CONFIG)' $(srcdir)/scripts/$@

SOAK_SECONDS ?= 1800
SOAK_TESTS ?= 017_soak 018_growth 111_reports 112_sqlsmith
soak:
	@$(srcdir)/scripts/setup test
	@MODEL_SECONDS=$(SOAK_SECONDS) MODEL_SCALE=8 SUITE_TIMEOUT=$$(($(SOAK_SECONDS) + 1800)) \
		JOBS=$(words $(SOAK_TESTS)) PG_CONFIG='$(PG_CONFIG)' $(srcdir)/scripts/test tap $(SOAK_TESTS)

FUZZ_SECONDS ?= 600
fuzz:
	@$(srcdir)/scripts/setup test
	@FUZZ_SECONDS=$(FUZZ_SECONDS) PG_CONFIG='$(PG_CONFIG)' $(srcdir)/scripts/test fuzz

valgrind:
	@$(srcdir)/scripts/setup test $@
	@SUITE_TIMEOUT=14400 PG_CONFIG='$(PG_CONFIG)' $(srcdir)/scripts/test valgrind

bench:
	@$(srcdir)/scripts/setup $@
	@PG_CONFIG='$(PG_CONFIG)' $(srcdir)/scripts/bench $(BENCH_ARGS)

test-install:
	@$(srcdir)/scripts/setup test dist deb
	@PG_CONFIG='$(PG_CONFIG)' $(srcdir)/test/package/install

coverage test-versions:
	@$(srcdir)/scripts/setup test $@
	@PG_CONFIG='$(PG_CONFIG)' $(srcdir)/scripts/$@

.PHONY: $(SHORTCUTS)
