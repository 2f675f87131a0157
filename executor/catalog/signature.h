/* A tool's definition as a compact signature. */

#ifndef SIGNATURE_H
#define SIGNATURE_H

#include <lua.h>

#include "proto.h"
#include "textbuf.h"

/* Bytes for a signature, beside the tool's name and the ending. */
#define SIGNATURE_SMALLEST 256
#define SIGNATURE_LARGEST 8192

/* The ending has the shape that was seen, and the remarks. */
#define SIGNATURE_POLICY 512
#define SIGNATURE_ENDING (SHAPE_MAX + SIGNATURE_POLICY + 100)

void signature_tool_name(struct textbuf *out, struct span name);
struct span signature_description(lua_State *L, int tool);

/*
 * Writes whether a tool only reads, and what the policy may do to its calls,
 * after "lead".  Returns 0, and writes nothing, if there is nothing to say.
 */
int signature_remarks(struct textbuf *out, struct span definition,
    const char *lead);

/* Pushes the signature of an entry of the catalog, and returns its length. */
size_t signature_push(lua_State *L, int entry, size_t most, int with_summary);

#endif
