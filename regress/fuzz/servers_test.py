#!/usr/bin/python3
"""The properties of the servers file and of an adapter's channel hold for their corpus."""

import atf
from replaying import replay


@atf.case
def corpus_is_replayed():
    replay("servers", "servers")
    replay("channel", "channel")


atf.main()
