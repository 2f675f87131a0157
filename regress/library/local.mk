# What the fuzz targets of regress/fuzz/guest.c need of the library.
FUZZ_LIBRARY = executor/clock.c executor/catalog/pattern.c \
	executor/catalog/place.c executor/catalog/ref.c \
	executor/catalog/schema.c executor/lib/access.c executor/lib/args.c \
	executor/lib/calendar.c executor/lib/csv.c executor/lib/csv_cells.c \
	executor/lib/cursor.c executor/lib/date.c executor/lib/date_format.c \
	executor/lib/decimal.c executor/lib/math.c executor/lib/textbuf.c \
	executor/lib/time.c executor/lib/tzif.c executor/lib/tzrule.c
FUZZ_LIBRARY_TARGETS = guest/csv guest/date guest/number guest/zone
