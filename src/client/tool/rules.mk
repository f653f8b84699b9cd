# The dyntable command, and its module for Parquet and ORC.  Included after PGXS.

TOOL_DIR = src/client/tool
TOOL = $(TOOL_DIR)/dyntable
TOOL_OBJS := $(patsubst %.c,%.o,$(call sources,$(TOOL_DIR)/*.c))

ARROW_MODULE_NAME = dyntable_fdw_arrow$(DLSUFFIX)
ARROW_MODULE = $(TOOL_DIR)/$(ARROW_MODULE_NAME)
ARROW_OBJS := $(patsubst %.cc,%.o,$(call sources,$(TOOL_DIR)/arrow_*.cc))
ARROW_PACKAGES = parquet arrow-orc
ARROW_CXX ?= c++
ARROW_PKG_CONFIG ?= pkg-config
ifndef WITH_ARROW
WITH_ARROW := $(shell $(ARROW_PKG_CONFIG) --atleast-version=25 $(ARROW_PACKAGES) 2>/dev/null \
	&& echo yes)
endif

all: $(TOOL)
install: install-tool
uninstall: uninstall-tool
clean: clean-tool

ifeq ($(WITH_ARROW),yes)
ARROW_CPPFLAGS := $(patsubst -I%,-isystem %,$(shell $(ARROW_PKG_CONFIG) --cflags $(ARROW_PACKAGES)))
ARROW_LIBS := $(shell $(ARROW_PKG_CONFIG) --libs $(ARROW_PACKAGES))

# An Arrow outside the system's folders brings its own OpenSSL and Kerberos, and a process
# has room for one of each.  libpq loads them first, so the command needs this path too,
# and as the old kind of entry, which also serves the libraries' own dependencies.
ARROW_RPATH := $(foreach dir,$(patsubst -L%,%,$(filter -L%,$(ARROW_LIBS))),\
	-Wl,-rpath,$(dir),--disable-new-dtags)

all: $(ARROW_MODULE)
install: install-arrow-module
endif

$(TOOL_OBJS): %.o: %.c
	@$(MKDIR_P) $(@D)
	$(CC) $(CFLAGS) $(CPPFLAGS) -I$(includedir) -pthread -MMD -MP -c -o $@ $<

$(TOOL_DIR)/main.o: override CPPFLAGS += -DTOOL_VERSION='"$(EXTVERSION)"'
$(TOOL_DIR)/main.o: $(srcdir)/control/dyntable_fdw.control

$(TOOL_DIR)/arrow_module.o: override CPPFLAGS += -DTOOL_BINDIR='"$(bindir)"' \
	-DTOOL_PKGLIBDIR='"$(pkglibdir)"' -DTOOL_ARROW_MODULE='"$(ARROW_MODULE_NAME)"'

# iconv is in libc, unless the server's prefix has GNU's, whose header then comes first.
ICONV_LIBS = $(if $(wildcard $(libdir)/libiconv$(DLSUFFIX)),-liconv)

$(TOOL): $(TOOL_OBJS) $(TOOL_DIR)/arrow.flags
	$(CC) $(CFLAGS) -pthread -o $@ $(TOOL_OBJS) -L$(pkglibdir) -lpgfeutils -lpgcommon -lpgport \
		$(libpq) $(LDFLAGS) $(LDFLAGS_EX) $(ARROW_RPATH) $(filter -lintl,$(LIBS)) $(ICONV_LIBS) -ldl -lm

# The work is done in Arrow's libraries, so optimising more would only slow the build.
$(ARROW_OBJS): %.o: $(srcdir)/%.cc $(TOOL_DIR)/arrow.flags
	$(ARROW_CXX) -std=c++20 -O1 -fPIC -Wall -Wextra $(filter -Werror,$(CFLAGS)) -I$(srcdir) \
		$(ARROW_CPPFLAGS) -MMD -MP -c -o $@ $<

$(ARROW_MODULE): $(ARROW_OBJS)
	$(ARROW_CXX) -shared -o $@ $^ $(ARROW_LIBS) $(ARROW_RPATH)

# Changes when Arrow comes, goes or moves.
$(TOOL_DIR)/arrow.flags: check-arrow-flags
	@$(MKDIR_P) $(@D)
	@echo '$(ARROW_CPPFLAGS) $(ARROW_LIBS)' | cmp -s - $@ || \
		{ rm -f $(ARROW_MODULE) && echo '$(ARROW_CPPFLAGS) $(ARROW_LIBS)' > $@; }

-include $(TOOL_OBJS:.o=.d) $(ARROW_OBJS:.o=.d)

install-tool: $(TOOL)
	$(MKDIR_P) '$(DESTDIR)$(bindir)'
	$(INSTALL_PROGRAM) $< '$(DESTDIR)$(bindir)/dyntable'

install-arrow-module: $(ARROW_MODULE)
	$(MKDIR_P) '$(DESTDIR)$(pkglibdir)'
	$(INSTALL_SHLIB) $< '$(DESTDIR)$(pkglibdir)/$(ARROW_MODULE_NAME)'

uninstall-tool:
	rm -f '$(DESTDIR)$(bindir)/dyntable' '$(DESTDIR)$(pkglibdir)/$(ARROW_MODULE_NAME)'

clean-tool:
	rm -f $(TOOL) $(ARROW_MODULE) $(TOOL_DIR)/*.[od] $(TOOL_DIR)/arrow.flags

.PHONY: install-tool install-arrow-module uninstall-tool clean-tool check-arrow-flags
