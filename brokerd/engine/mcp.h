/* Until rpc.c names the method itself. */

#include "server_method.h"

#define mcp_rpc_tools server_method_tools
