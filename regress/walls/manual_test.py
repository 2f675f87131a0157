#!/usr/bin/python3
"""brokerd-security(7) stays true."""

import re

import atf
from manual import SRCDIR, TEXT, allowed_calls


@atf.case
def calls_are_those_of_the_filters():
    filters = {"executor": "executor/mkfilter.c"}
    for process, file in filters.items():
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


atf.main()
