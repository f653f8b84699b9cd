# The client library, which is installed beside libpq.  The top Makefile includes this.

CLIENT_LIB_DIR = src/client/lib
CLIENT_LIB_LINK = libdyntable.so
CLIENT_LIB_SONAME = $(CLIENT_LIB_LINK).1
CLIENT_LIB = $(CLIENT_LIB_DIR)/$(CLIENT_LIB_SONAME)
CLIENT_LIB_OBJS = $(patsubst %.c,%.o,$(call sources,$(CLIENT_LIB_DIR)/*.c))

all: $(CLIENT_LIB)

$(CLIENT_LIB_OBJS): %.o: %.c
	@$(MKDIR_P) $(@D)
	$(CC) $(CFLAGS) -fPIC -fvisibility=hidden -pthread $(CPPFLAGS) -I$(includedir) \
		-MMD -MP -c -o $@ $<

-include $(CLIENT_LIB_OBJS:.o=.d)

$(CLIENT_LIB): $(CLIENT_LIB_OBJS)
	$(CC) $(CFLAGS) -shared -pthread -Wl,-soname,$(CLIENT_LIB_SONAME) -Wl,--no-undefined \
		-o $@ $^ -L$(libdir) $(LDFLAGS) -lpq

install: install-client-lib
install-client-lib: $(CLIENT_LIB)
	$(MKDIR_P) '$(DESTDIR)$(libdir)/pkgconfig' '$(DESTDIR)$(includedir)'
	$(INSTALL_SHLIB) $< '$(DESTDIR)$(libdir)/$(CLIENT_LIB_SONAME)'
	ln -sf $(CLIENT_LIB_SONAME) '$(DESTDIR)$(libdir)/$(CLIENT_LIB_LINK)'
	$(INSTALL_DATA) $(srcdir)/$(CLIENT_LIB_DIR)/dyntable.h '$(DESTDIR)$(includedir)/dyntable.h'
	sed -e 's|@includedir@|$(includedir)|' -e 's|@libdir@|$(libdir)|' \
		-e 's|@version@|$(EXTVERSION)|' $(srcdir)/$(CLIENT_LIB_DIR)/dyntable.pc.in \
		>'$(DESTDIR)$(libdir)/pkgconfig/dyntable.pc'
	chmod 644 '$(DESTDIR)$(libdir)/pkgconfig/dyntable.pc'

uninstall: uninstall-client-lib
uninstall-client-lib:
	rm -f '$(DESTDIR)$(libdir)/$(CLIENT_LIB_SONAME)' '$(DESTDIR)$(libdir)/$(CLIENT_LIB_LINK)' \
		'$(DESTDIR)$(includedir)/dyntable.h' '$(DESTDIR)$(libdir)/pkgconfig/dyntable.pc'

clean: clean-client-lib
clean-client-lib:
	rm -f $(CLIENT_LIB) $(CLIENT_LIB_OBJS) $(CLIENT_LIB_OBJS:.o=.d)

.PHONY: install-client-lib uninstall-client-lib clean-client-lib
