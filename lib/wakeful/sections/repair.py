"""When the agent repairs itself."""

from typing import Annotated

from pydantic import Field

from wakeful.sections.types import Count, Seconds, Section


class RepairSettings(Section):
    # If not, cases are still kept, and only the operator's request starts a repair.
    enabled: bool = True
    # Whether every activation by the agent waits for the operator.
    require_approval: bool = False
    # How long a failure counts, and how long a repair is watched for evidence.
    days: Annotated[Count, Field(le=3650)] = 7
    code_failures: Count = 2
    ignored_messages: Count = 2
    failing_turns: Count = 5
    per_day: Count = 5
    # After a repair that did not mend its case. Each further one makes it four times as long.
    backoff_seconds: Seconds = 3600
    probation_seconds: Seconds = 86_400
