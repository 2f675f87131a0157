/* All that the rest of brokerd knows of MCP. */

#ifndef MCP_H
#define MCP_H

#include "config.h"
#include "http.h"

#ifdef WITH_MCP

#define MCP_BUILT 1

/* Becomes a process of MCP's own, if argv[0] names one; else returns. */
void mcp_main(int, char *[]);

/* In the parent. */
int mcp_parent_load(const struct config *);    /* checks; -1 by config_fail */
void mcp_parent_commit(const struct config *); /* the last load holds */
void mcp_parent_attach(int); /* before each IMSG_COMMIT; 1: a new frontend */
int mcp_parent_imsg(void *, struct imsg *);
void mcp_parent_reaped(pid_t, int);
void mcp_parent_mask(char *);
void mcp_parent_stop(void);

/* In the frontend. */
int mcp_frontend_imsg(void *, struct imsg *);
void mcp_serve_stdio(int, int);
void mcp_serve_http(struct conn *, const struct http_request *);
void mcp_rpc_tools(struct peer *, struct span, struct span); /* id, params */

#else

#define MCP_BUILT 0
#define mcp_main(argc, argv) ((void)0)
#define mcp_parent_load(config) (0)
#define mcp_parent_commit(config) ((void)0)
#define mcp_parent_attach(fresh) ((void)0)
#define mcp_parent_imsg NULL
#define mcp_parent_reaped(pid, status) ((void)0)
#define mcp_parent_mask(line) ((void)0)
#define mcp_parent_stop() ((void)0)
#define mcp_frontend_imsg NULL
#define mcp_serve_stdio(in, out) ((void)0)
#define mcp_serve_http NULL
#define mcp_provider(name, listing) ((struct provider *)NULL)
#define mcp_write_servers(buf) ((void)0)
#define mcp_rpc_tools NULL

#endif

#endif
