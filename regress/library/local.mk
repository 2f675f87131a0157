# What the fuzz targets of regress/fuzz/guest.c need of the library.
FUZZ_LIBRARY = executor/catalog/schema.c executor/lib/access.c \
	executor/lib/args.c executor/lib/calendar.c executor/lib/csv.c \
	executor/lib/csv_cells.c executor/lib/date.c executor/lib/textbuf.c \
	executor/lib/time.c
FUZZ_LIBRARY_TARGETS = guest/csv guest/date
