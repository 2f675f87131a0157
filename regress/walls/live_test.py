#!/usr/bin/python3
"""What the kernel says of a running brokerd's processes, against the design."""

import os
import socket
import struct
import subprocess
from pathlib import Path

import atf
import expect
import procs
from broker import LIBEXECDIR, PATIENCE, Daemon

NAMESPACES = ["user", "pid", "net", "ipc", "mnt", "uts", "cgroup"]
CAPABILITIES = ["CapInh", "CapPrm", "CapEff", "CapAmb"]
OURS = procs.status("self")


def daemon(*config):
    """With things that must not be passed on: a variable and an open file."""
    with open("inherited", "w") as file:
        env = {**os.environ, "SECRET": "of the parent"}
        return Daemon("pool 2", *config, env=env, pass_fds=[file.fileno()])


def held(client):
    """The pid of an executor that is in the middle of a program."""
    expect.hold(client)
    (pid,) = procs.running(client)
    return pid


def namespaces(pid):
    return {os.readlink(f"/proc/{pid}/ns/{name}") for name in NAMESPACES}


def unprivileged(pid, filters):
    status = procs.status(pid)
    assert "0" not in status["Uid"].split() + status["Gid"].split()
    assert os.geteuid() != 0 or status["Groups"] == ""
    assert [int(status[name], 16) for name in CAPABILITIES] == [0] * 4
    assert status["NoNewPrivs"] == "1" and status["Threads"] == "1"
    assert int(status["Seccomp_filters"]) == int(OURS["Seccomp_filters"]) + filters
    session, terminal = procs.read(pid, "stat").rpartition(")")[2].split()[3:5]
    assert (int(session), terminal) == (pid, "0")


def bare(pid):
    """The walls of an executor that need no namespace."""
    unprivileged(pid, filters=2)
    assert procs.read(pid, "environ") == ""
    assert os.listdir(f"/proc/{pid}/fd") == ["3"]
    assert os.readlink(f"/proc/{pid}/fd/3").startswith("socket:")
    assert procs.read(pid, "oom_score_adj") == "1000\n"
    assert int(procs.read(pid, "coredump_filter"), 16) == 0
    maps = [line.split() for line in procs.read(pid, "maps").splitlines()]
    assert not [area for area in maps if "w" in area[1] and "x" in area[1]]
    assert {Path(area[5]).name for area in maps if area[4] != "0"} == {"executor"}


@atf.case
def executor_is_as_designed():
    with daemon("limit memory 64M", "limit cpu 5s") as broker, broker.connect() as client:
        pid = held(client)
        bare(pid)
        status = procs.status(pid)
        assert int(status["CapBnd"], 16) == 0 and status["NSpid"].split()[-1] == "1"
        assert procs.read(pid, "setgroups") == "deny\n"
        for name in ("uid_map", "gid_map"):
            assert procs.read(pid, name).split()[2:] == ["1"]

        assert os.listdir(f"/proc/{pid}/root") == []
        (mount,) = procs.read(pid, "mountinfo").splitlines()
        assert {"ro", "nosuid", "nodev", "noexec"} <= set(mount.split()[5].split(","))
        assert len(procs.read(pid, "net/route").splitlines()) <= 1

        lines = procs.read(pid, "limits").splitlines()
        limits = {line[4:26].strip(): line[26:].split()[:2] for line in lines}
        for name, most in {
            "address space": (64 + 32) << 20,
            "cpu time": 5 + 2,
            "stack size": 8 << 20,
            "open files": 1,
            "file size": 0,
            "core file size": 0,
        }.items():
            assert limits[name] == [str(most)] * 2, name


@atf.case
def executors_share_no_namespace():
    with daemon() as broker, broker.connect() as one, broker.connect() as other:
        expect.hold(one)
        expect.hold(other)
        pids = [*procs.running(one), os.getpid()]
        assert len(set().union(*map(namespaces, pids))) == 3 * len(NAMESPACES)


@atf.case
def namespaces_no_keeps_the_rest():
    with daemon("namespaces no") as broker, broker.connect() as client:
        pid = held(client)
        bare(pid)
        assert namespaces(pid) == namespaces("self")


@atf.case
def helpers_are_confined():
    with daemon("listen on 127.0.0.1 port 0 no auth") as broker:
        frontend = procs.frontend(broker)
        unprivileged(frontend, filters=1)
        engine, launcher = procs.engine(broker), procs.launcher(broker)
        unprivileged(engine, filters=1)
        unprivileged(launcher, filters=1)
        assert procs.read(launcher, "environ") == ""
        assert os.listdir(f"/proc/{launcher}/root") == []

        # Its own user cannot look into those two, but can into the launcher.
        user = int(procs.status(engine)["Uid"].split()[0])
        group = int(procs.status(engine)["Gid"].split()[0])
        for pid, readable in ((engine, False), (frontend, False), (launcher, True)):
            done = subprocess.run(["cat", f"/proc/{pid}/environ"], user=user, group=group)
            assert (done.returncode == 0) == readable


def launch(request):
    """Plays the engine to a launcher of its own. Returns the first answer, if any."""
    ours, theirs = socket.socketpair()
    ours.settimeout(PATIENCE)
    user = {"user": 65534, "group": 65534} if os.geteuid() == 0 else {}
    with (LIBEXECDIR / "launcher").open() as launcher, (LIBEXECDIR / "executor").open() as executor:
        argv = ["sh", "-c", "exec /proc/self/fd/2 namespaces 3<&0 4<&1"]
        process = subprocess.Popen(argv, stdin=theirs, stdout=executor, stderr=launcher, **user)
    theirs.close()
    with ours:
        ours.sendall(request)
        answer = ours.recv(4096)
    assert process.wait(PATIENCE) == (0 if answer else 1)
    return answer


@atf.case
def launcher_takes_only_two_requests():
    spawn, pidfd, budget = 1, 3, struct.pack("=QQ", 1 << 26, 1000)
    header = struct.Struct("=HHII")
    assert header.unpack_from(launch(header.pack(spawn, 0, 16, 7) + budget))[::3] == (pidfd, 7)
    for kind, flags, length in [(pidfd, 0, 16), (spawn, 0, 15), (spawn, 1, 16), (spawn, 0, 2**31)]:
        assert launch(header.pack(kind, flags, length, 7) + budget) == b""


atf.main()
