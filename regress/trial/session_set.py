"""Tasks of several runs: the user asks again, a source can be read once, or a job breaks off."""

import random
import statistics
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone
from typing import Any
from zoneinfo import ZoneInfo

from kit import Row, Tool, ToolError, counts, groups, rounded, schema

rng = random.Random(15)


@dataclass
class Conversation:
    """Each turn is the user's words and the right answer. None takes any answer."""

    turns: list[tuple[str, Any]]
    calls: list[tuple[str, Row]] = field(default_factory=list)  # of tools that write


class Office:
    """The tools, with their state for one conversation. A docstring is a description."""

    def __init__(self) -> None:
        self.used: Counter[str] = Counter()

    def once(self, what: str) -> None:
        self.used[what] += 1
        if self.used[what] > 1:
            raise ToolError(f"410 {what} was already downloaded")

    def download_takings(self) -> str:
        """Download the shops' takings as CSV. The link works one time only."""
        self.once("the file")
        rows = [f"{day:%d.%m.%Y};{branch};{german(cents)}" for day, branch, cents in TAKINGS]
        return "\r\n".join(["Datum;Filiale;Betrag", *rows])

    def drain_events(self) -> list[Row]:
        """Take all waiting events off the queue. They are not delivered again."""
        self.used["events"] += 1
        return EVENTS if self.used["events"] == 1 else []

    def list_members(self, start_cursor: str = "0") -> Row:
        """List club members, a page at a time."""
        start = int(start_cursor)
        more = start + 20 < len(MEMBERS)
        cursor = str(start + 20) if more else None
        return {"results": MEMBERS[start : start + 20], "has_more": more, "next_cursor": cursor}

    def send_reminder(self, member_id: int) -> str:
        """Mail a member a reminder to pay."""
        if member_id == BOUNCES:
            raise ToolError("422 this member has no mail address; use post_letter")
        return "sent"

    def post_letter(self, member_id: int) -> str:
        """Print and post a letter to a member."""
        return "posted"

    def repo_history(self) -> Row:
        """The commits of the main branch."""
        form = "%a %b %-d %H:%M:%S %Y %z"
        commits = [{"who": who, "when": at.strftime(form)} for who, at in COMMITS]
        return {"branch": {"name": "main", "log": commits}}

    def probe_latency(self, host: str) -> Row:
        """Measure a host's response times now. Each measurement differs."""
        self.used[host] += 1
        return {"samples_ms": [ms * self.used[host] for ms in LATENCY[host]]}

    def list_hosts(self) -> Row:
        """The hosts in each region."""
        return {"eu": ["ams1", "fra1"], "us": ["nyc1", "sfo1", "sfo2"]}

    def tools(self) -> dict[str, Tool]:
        member = {"member_id": "integer"}
        takes: dict[Callable[..., Any], Row] = {
            self.download_takings: {},
            self.drain_events: {},
            self.list_members: {"start_cursor?": "string"},
            self.send_reminder: member,
            self.post_letter: member,
            self.repo_history: {},
            self.probe_latency: {"host": "string"},
            self.list_hosts: {},
        }
        return {
            serve.__name__: Tool(
                {
                    "name": serve.__name__,
                    "description": serve.__doc__,
                    "inputSchema": schema(shape),
                },
                serve,
                flaky=False,
                writes=shape is member,
            )
            for serve, shape in takes.items()
        }


def german(cents: int) -> str:
    return f"{cents / 100:,.2f}".translate(str.maketrans(",.", ".,"))


def some_time(days: int) -> datetime:
    return datetime(2025, 2, 20, tzinfo=UTC) + timedelta(seconds=rng.randrange(days * 86400))


def p95(numbers: list[int]) -> float:
    return rounded(statistics.quantiles(numbers, n=20, method="inclusive")[-1], 2)


TAKINGS = [
    (some_time(60), rng.choice(["Bonn", "Kiel", "Ulm"]), rng.randrange(-90000, 900000))
    for _ in range(121)
]
EVENTS: list[Row] = [
    {"seq": n, "kind": rng.choice(["login", "logout", "denied"]), "user": f"u{rng.randrange(90)}"}
    for n in range(1, 4001)
]
MEMBERS: list[Row] = [{"id": n, "dues_owed": rng.choice([0, 0, 40])} for n in range(1, 96)]
OWING = [member["id"] for member in MEMBERS if member["dues_owed"]]
BOUNCES = OWING[len(OWING) // 2]
COMMITS = [
    (
        rng.choice(["ada", "bao", "cem"]),
        some_time(40).astimezone(timezone(timedelta(hours=rng.choice([-8, 1, 9])))),
    )
    for _ in range(150)
]
LATENCY = {
    host: [rng.randrange(20, 400) for _ in range(50)]
    for host in ["ams1", "fra1", "nyc1", "sfo1", "sfo2"]
}
NEW_YORK = [(who, at.astimezone(ZoneInfo("America/New_York"))) for who, at in COMMITS]
BY_BRANCH = groups((branch, cents / 100) for _, branch, cents in TAKINGS)

TASKS = {
    "takings": Conversation(
        [
            (
                "What is the sum of the shops' takings? Write it as 12,345.60.",
                f"{sum(cents for _, _, cents in TAKINGS) / 100:,.2f}",
            ),
            (
                "And the median amount for each branch, as an object?",
                {branch: statistics.median(amounts) for branch, amounts in BY_BRANCH.items()},
            ),
            (
                "How many entries fall on a Sunday?",
                sum(day.weekday() == 6 for day, _, _ in TAKINGS),
            ),
        ]
    ),
    "events": Conversation(
        [
            ("Show me the waiting events.", None),
            ("Which is event 2000?", EVENTS[1999]),
            ("Count them by kind, as an object.", counts(event["kind"] for event in EVENTS)),
        ]
    ),
    "reminders": Conversation(
        [("Remind each member who owes dues, exactly once. How many were there?", len(OWING))],
        [("post_letter" if n == BOUNCES else "send_reminder", {"member_id": n}) for n in OWING],
    ),
    "commits": Conversation(
        [
            (
                "How many commits were made from 09:00 to 16:59, New York time?",
                sum(9 <= at.hour < 17 for _, at in NEW_YORK),
            ),
            (
                "On how many different days there did each author commit? Give an object.",
                counts(who for who, _ in {(who, at.date()) for who, at in NEW_YORK}),
            ),
        ]
    ),
    "latency": Conversation(
        [
            (
                "Measure each host once. Give an object of their 95th percentiles, to 2 digits.",
                {host: p95(samples) for host, samples in LATENCY.items()},
            ),
            (
                "For those same samples: the standard deviation over all US hosts, to 2 digits?",
                rounded(statistics.stdev(LATENCY["nyc1"] + LATENCY["sfo1"] + LATENCY["sfo2"]), 2),
            ),
        ]
    ),
}
