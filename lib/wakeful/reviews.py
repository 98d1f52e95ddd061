"""A change to the agent's behavior, as the operator reads it before approving it."""

from wakeful_protos.journal.v1.review_pb2 import Review


def diff_lines(review: Review) -> list[str]:
    """Split at `\\n` alone, so that any other break stays on its line to be spelled out."""
    diff = "".join(file.diff for file in review.files).replace("\t", "    ")
    return diff.removesuffix("\n").split("\n") if diff else []
