# Links the library for valgrind.  Read after the top Makefile, in a build folder.

WRAPPED = palloc MemoryContextAlloc MemoryContextAllocHuge repalloc repalloc_huge pfree \
	DynWritePage DynChangePage DynAppendToPage

valgrind/dyntable_fdw.so: $(srcdir)/test/valgrind/memory.c $(OBJS)
	@$(MKDIR_P) $(@D)
	$(CC) $(CFLAGS) $(CPPFLAGS) -shared -o $@ $^ $(WRAPPED:%=-Wl,--wrap=%) \
		$(LDFLAGS) $(SHLIB_LINK)
