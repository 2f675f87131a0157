/* Stored programs, as the parent hands them to the engine. */

#ifndef PROGRAMS_PROTO_H
#define PROGRAMS_PROTO_H

#include <stdint.h>

#define PROGRAMS_PROVIDER "programs" /* FILE.lua is the tool programs.FILE */
#define PROGRAMS_BYTES_MAX (3 << 20) /* of them all */

/* IMSG_PROGRAMS holds one for each program, followed by its three parts. */
struct programs_entry {
	uint32_t read_only;
	uint32_t tool_len;	 /* its whole name, with a NUL */
	uint32_t definition_len; /* compact JSON */
	uint32_t text_len;
};

#endif
