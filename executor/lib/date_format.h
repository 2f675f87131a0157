/* Reads a date by a format, as strptime does. */

#ifndef DATE_FORMAT_H
#define DATE_FORMAT_H

#include "date.h"

/* Returns NULL, or why not.  "text" is left at the place of the fault. */
const char *date_format_parse(struct span *text, struct span format,
    struct date *date);

#endif
