#ifndef MCP_KEEPER_H
#define MCP_KEEPER_H

#include "buf.h"

/* Its argv[0]; then its parent's pid, the log's target and its verbosity. */
#define KEEPER_NAME "brokerd: tool server"
#define KEEPER_RECIPE_FD 3
#define KEEPER_SINK_FD 4       /* the other end of its output, never read */
#define KEEPER_PATIENCE_MS 500 /* after the end of input, and after SIGTERM */

/* mcp_keeper.c */
_Noreturn void keeper_main(int argc, char *argv[]);
_Noreturn void mcp_keeper_fail(const char *, ...) PRINTFLIKE(1, 2);

/* mcp_bridge.c */
_Noreturn void mcp_bridge_main(struct span);

#endif
