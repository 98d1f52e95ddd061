"""How an input's attachments reach the model and its workspace."""

from wakeful_protos.journal.v1.event_pb2 import OpenInput, Shown
from wakeful_protos.journal.v1.file_pb2 import Attachment, File
from wakeful_turns.context import IMAGE_TOKENS
from wakeful_turns.loop.rules import Rules


def path_of(file: File) -> str:
    """In the workspace. The hash keeps apart two files with one name."""
    return f"attachments/{file.sha256[:8]}/{file.name}"


def files_of(item: OpenInput) -> list[File]:
    pairs = ((attachment.file, attachment.text) for attachment in item.admitted.attachments)
    return [file for pair in pairs for file in pair if file.sha256]


def taint_of(item: OpenInput) -> list[str]:
    attachments = item.admitted.attachments
    return [f"attachment:{one.file.name}" for one in attachments if not one.trusted]


def show(item: OpenInput, shown: Shown, rules: Rules) -> None:
    """Previews may take an eighth of the room, and images a third."""
    attachments = item.admitted.attachments
    if rules.setup.vision:
        views = [attachment.view for attachment in attachments if attachment.HasField("view")]
        shown.images.extend(views[: rules.room // 3 // IMAGE_TOKENS])
    share = rules.room // 8 // len(attachments)
    shown.appendix = "".join(_described(one, shown, share, rules) for one in attachments)


def _described(attachment: Attachment, shown: Shown, tokens: int, rules: Rules) -> str:
    more = ""
    if attachment.HasField("text"):
        more = rules.text("attachment.text", path=path_of(attachment.text))
    elif attachment.HasField("view") and attachment.view not in shown.images:
        more = rules.text("attachment.unseen")
    return rules.text(
        "attachment.file",
        trust="" if attachment.trusted else rules.text("attachment.untrusted"),
        path=path_of(attachment.file),
        media_type=attachment.file.media_type,
        size=attachment.file.size,
        more=more,
        preview=rules.shorten(attachment.preview, tokens, "shortened.output"),
    )
