"""A client for brokerd; see brokerd-clients(7)."""

from .answer import Answer
from .client import Client, Session
from .tool import Approval, Approver, Question, Tool
from .transport import Refused

__all__ = ["Answer", "Approval", "Approver", "Client", "Question", "Refused", "Session", "Tool"]
