"""The inside of the usual Python design: load a filter, then run one program over JSON-RPC.

Standard input is the socket, and a message is a line.
"""

import json

import seccomp

ALLOWED = "read write brk mmap mremap munmap madvise rt_sigaction close exit_group"


def send(**message: object) -> None:
    writer.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
    writer.flush()


def call(tool: str, args: object) -> object:
    send(id=2, method="call_tool", params={"tool": tool, "args": args})
    return json.loads(reader.readline())["result"]


reader, writer = open(0, "rb", closefd=False), open(0, "wb", closefd=False)
policy = seccomp.SyscallFilter(seccomp.KILL_PROCESS)
for name in ALLOWED.split():
    policy.add_rule(seccomp.ALLOW, name)
policy.load()

request = json.loads(reader.readline())
scope = {"echo": lambda args: call("echo", args), "data": lambda: call("data", {})}
body, _, last = request["params"]["code"].rpartition("\n")
exec(body, scope)
send(id=request["id"], result=eval(last, scope))
