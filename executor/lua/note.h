#ifndef NOTE_H
#define NOTE_H

#include <lua.h>

#include "buf.h"

/*
 * A note tells the model of a likely slip.  A line gets one note on a topic,
 * which is any address.  Nothing here raises.
 */
int note_is_wanted(lua_State *L, const void *topic);
void note_add(lua_State *L, const void *topic, const char *text);
int note_is_full(void);

void note_add_remark(lua_State *L, struct span string);

#endif
