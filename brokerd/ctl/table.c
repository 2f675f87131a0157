/* brokerctl: rows of JSON values, for people to read. */

#include "scan.h"
#include "table.h"
#include "text.h"

void
table_cell(struct buf *table, int width, struct span value)
{
	struct buf line = { 0 };
	const char *text;

	if (!scan_is_given(value))
		text = "-";
	else if (scan_is_bool(value))
		text = scan_kind(value) == SCAN_TRUE ? "yes" : "no";
	else
		text = text_line(&line, value);
	buf_printf(table, "%*s ", width, text);
	buf_free(&line);
}

void
table_end_row(struct buf *table)
{
	while (buf_len(table) > 0 && table->data[table->wpos - 1] == ' ')
		table->wpos--;
	buf_puts(table, "\n");
}
