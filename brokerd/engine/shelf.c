/* Values by name, within a quota: a session's store, and its shapes. */

#include <stdlib.h>
#include <string.h>

#include "shelf.h"
#include "writer.h"

/* The key and the value follow it in one allocation. */
struct shelf_item {
	RB_ENTRY(shelf_item) entry;
	const char *key;
	struct span value;
	size_t size;
};

static int
shelf_compare(const struct shelf_item *a, const struct shelf_item *b)
{
	return (strcmp(a->key, b->key));
}

RB_GENERATE_INTERNAL(shelf, shelf_item, entry, shelf_compare,
    __attribute__((unused)) static)

static struct shelf_item *
shelf_find(struct shelf *shelf, const char *key)
{
	struct shelf_item wanted = { .key = key };

	return (RB_FIND(shelf, shelf, &wanted));
}

static void
shelf_remove(struct shelf *shelf, struct quota *quota, struct shelf_item *item)
{
	if (item == NULL)
		return;
	RB_REMOVE(shelf, shelf, item);
	quota_give(quota, item->size);
	free(item);
}

/* Absent if there is none.  It is valid until the key is set again. */
struct span
shelf_get(struct shelf *shelf, const char *key)
{
	const struct shelf_item *item = shelf_find(shelf, key);

	if (item == NULL)
		return ((struct span){ NULL, 0 });
	return (item->value);
}

/* An empty value removes the key.  Returns NULL, or why nothing changed. */
const char *
shelf_set(struct shelf *shelf, struct quota *quota, const char *key,
    struct span value)
{
	struct shelf_item *old = shelf_find(shelf, key), *item;
	size_t key_size = strlen(key) + 1;
	size_t size = sizeof(*item) + key_size + value.len;
	size_t old_size = old == NULL ? 0 : old->size;
	const char *why;
	char *room;

	if (value.len == 0) {
		shelf_remove(shelf, quota, old);
		return (NULL);
	}
	if (size > old_size &&
	    (why = quota_obstacle(quota, size - old_size)) != NULL)
		return (why);
	/* NOLINTNEXTLINE(*UnixAPI): the size is never 0 */
	if ((item = malloc(size)) == NULL)
		return ("brokerd is out of memory");
	room = (char *)(item + 1);
	item->key = memcpy(room, key, key_size);
	item->value.p = memcpy(room + key_size, value.p, value.len);
	item->value.len = value.len;
	item->size = size;
	shelf_remove(shelf, quota, old);
	RB_INSERT(shelf, shelf, item);
	quota_take(quota, size);
	return (NULL);
}

/* As a sorted JSON array, which is cut short once it is above "most" bytes. */
void
shelf_write_keys(struct shelf *shelf, struct buf *buf, size_t most)
{
	struct shelf_item *item;

	writer_array(buf, NULL);
	RB_FOREACH(item, shelf, shelf) {
		if (buf_len(buf) > most)
			break;
		writer_string(buf, NULL, item->key);
	}
	writer_array_end(buf);
}

void
shelf_clear(struct shelf *shelf, struct quota *quota)
{
	struct shelf_item *item, *next;

	RB_FOREACH_SAFE(item, shelf, shelf, next)
		shelf_remove(shelf, quota, item);
}
