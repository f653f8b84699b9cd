# The extension dyntable_wasm, and what builds its modules.  Included after PGXS.

WASM_DIR = src/wasm
WASM_LIBRARY = $(WASM_DIR)/dyntable_wasm$(DLSUFFIX)
WASM_OBJS := $(patsubst %.c,%.o,$(call sources,$(WASM_DIR)/*.c))
WASM_COMMAND = $(WASM_DIR)/dyntable-wasm
WASM_SDK_DIR = $(datadir)/dyntable_wasm
WASM_DATA = dyntable_wasm.control $(notdir $(call sources,$(WASM_DIR)/dyntable_wasm--*.sql))

all: $(WASM_LIBRARY) $(WASM_COMMAND)
install: install-wasm
uninstall: uninstall-wasm
clean: clean-wasm

$(WASM_OBJS): %.o: %.c
	@$(MKDIR_P) $(@D)
	$(CC) $(CFLAGS) $(CFLAGS_SL) $(CFLAGS_SL_MODULE) $(CPPFLAGS) -MMD -MP -c -o $@ $<

-include $(WASM_OBJS:.o=.d)

# The library carries the text that starts the C of each module.
$(WASM_DIR)/glue_text.o: $(srcdir)/$(WASM_DIR)/code.h $(srcdir)/$(WASM_DIR)/wasm2c_glue.h
	@$(MKDIR_P) $(@D)
	{ echo 'const char wasm_glue_text[] =' && \
		sed -e '/^#include "src/d' -e 's/[\\"]/\\&/g' -e 's/.*/"&\\n"/' $^ && echo ';'; } | \
		$(CC) $(CFLAGS_SL) -x c -c -o $@ -

$(WASM_LIBRARY): $(WASM_OBJS) $(WASM_DIR)/glue_text.o
	$(CC) $(CFLAGS) -shared -o $@ $^ $(LDFLAGS) $(LDFLAGS_SL) -ldl

# It finds the header from its own place, so that an installation can move.
$(WASM_COMMAND): $(srcdir)/$(WASM_DIR)/sdk/dyntable-wasm
	@$(MKDIR_P) $(@D)
	sed "s|^header_dir=.*|header_dir='$$(realpath -sm --relative-to='$(bindir)' \
		'$(WASM_SDK_DIR)')'|" $< > $@

install-wasm: $(WASM_LIBRARY) $(WASM_COMMAND)
	$(MKDIR_P) '$(DESTDIR)$(pkglibdir)' '$(DESTDIR)$(bindir)' '$(DESTDIR)$(WASM_SDK_DIR)' \
		'$(DESTDIR)$(datadir)/extension'
	$(INSTALL_SHLIB) $(WASM_LIBRARY) '$(DESTDIR)$(pkglibdir)'
	$(INSTALL_SCRIPT) $(WASM_COMMAND) '$(DESTDIR)$(bindir)'
	$(INSTALL_DATA) $(srcdir)/$(WASM_DIR)/sdk/dyntable_wasm.h '$(DESTDIR)$(WASM_SDK_DIR)'
	$(INSTALL_DATA) $(WASM_DATA:%=$(srcdir)/$(WASM_DIR)/%) '$(DESTDIR)$(datadir)/extension'

uninstall-wasm:
	rm -f '$(DESTDIR)$(pkglibdir)/$(notdir $(WASM_LIBRARY))' '$(DESTDIR)$(bindir)/dyntable-wasm' \
		$(WASM_DATA:%='$(DESTDIR)$(datadir)/extension/%')
	rm -rf '$(DESTDIR)$(WASM_SDK_DIR)'

clean-wasm:
	rm -f $(WASM_LIBRARY) $(WASM_COMMAND) $(WASM_DIR)/*.[od]

.PHONY: install-wasm uninstall-wasm clean-wasm
