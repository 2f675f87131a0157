#!/usr/bin/python3
"""brokerd-security(7) stays true."""

import re

import atf
from manual import SRCDIR, TEXT, allowed_calls, reading_order


@atf.case
def calls_are_those_of_the_filters():
    for process, file in (("executor", "executor/mkfilter.c"), ("frontend", "brokerd/engine/sandbox.c")):
        source = (SRCDIR / file).read_text()
        source = re.sub(r"#ifdef __SANITIZE_ADDRESS__.*?#endif", "", source, flags=re.S)
        assert set(re.findall(r"SCMP_SYS\((\w+)\)", source)) == allowed_calls(process)


@atf.case
def named_tests_exist():
    named = re.findall(r"\b(\w+/\w+_test)(?::(\w+))?", TEXT)
    assert len(named) > 20
    for program, case in named:
        source = (SRCDIR / f"regress/{program}.py").read_text()
        assert not case or f"@atf.case\ndef {case}(" in source, (program, case)


@atf.case
def reading_order_has_its_size():
    sizes = []
    for title, stated, files in reading_order():
        assert all((SRCDIR / name).exists() for name in files), title
        sizes.append(sum(files.values()))
        assert abs(sizes[-1] - stated) < stated / 5, (title, sizes[-1])
    assert len(sizes) == 6 and sizes[0] < 700


atf.main()
