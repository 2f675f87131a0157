/* A list of HTTP headers. */

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "fields.h"
#include "log.h"

static struct field *
fields_find(const struct fields *fields, struct span name)
{
	struct field *field;

	SLIST_FOREACH(field, fields, entry)
		if (strlen(field->name) == name.len &&
		    strncasecmp(field->name, name.p, name.len) == 0)
			break;
	return (field);
}

const char *
fields_get(const struct fields *fields, const char *name)
{
	const struct field *field;

	field = fields_find(fields, (struct span){ name, strlen(name) });
	return (field == NULL ? NULL : buf_peek(&field->value).p);
}

static void
fields_append(struct fields *fields, struct span name, struct span value)
{
	struct field *field;

	if ((field = fields_find(fields, name)) != NULL) {
		field->value.wpos--;
		buf_puts(&field->value, ", ");
	} else {
		if ((field = calloc(1, sizeof(*field))) == NULL ||
		    (field->name = strndup(name.p, name.len)) == NULL)
			fatalx("out of memory");
		SLIST_INSERT_HEAD(fields, field, entry);
	}
	buf_span(&field->value, value);
	buf_add(&field->value, "", 1);
	if (field->value.failed)
		fatalx("out of memory");
}

static void
fields_remove(struct fields *fields, struct field *gone)
{
	SLIST_REMOVE(fields, gone, field, entry);
	free(gone->name);
	buf_free(&gone->value);
	free(gone);
}

void
fields_set(struct fields *fields, const char *name, const char *value)
{
	struct span key = { name, strlen(name) };
	struct field *field;

	if ((field = fields_find(fields, key)) != NULL)
		fields_remove(fields, field);
	if (value != NULL)
		fields_append(fields, key,
		    (struct span){ value, strlen(value) });
}

void
fields_parse(struct fields *fields, struct span line)
{
	const char *start, *colon, *end = line.p + line.len;

	if ((colon = memchr(line.p, ':', line.len)) == NULL ||
	    memchr(line.p, '\0', line.len) != NULL)
		return;
	start = colon + 1;
	while (start < end && isspace((unsigned char)start[0]))
		start++;
	while (start < end && isspace((unsigned char)end[-1]))
		end--;
	fields_append(fields, (struct span){ line.p, colon - line.p },
	    (struct span){ start, end - start });
}

void
fields_copy(struct fields *to, const struct fields *from)
{
	const struct field *field;

	SLIST_FOREACH(field, from, entry)
		fields_set(to, field->name, buf_peek(&field->value).p);
}

void
fields_free(struct fields *fields)
{
	while (!SLIST_EMPTY(fields))
		fields_remove(fields, SLIST_FIRST(fields));
}
