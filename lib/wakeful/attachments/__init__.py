"""Files that come with a message: what they are, and what the model reads of them."""

from wakeful.attachments.describing import IMAGE_TYPES, PDF, describe, safe_name
from wakeful.attachments.parsing import pdf_text
from wakeful.attachments.preparing import prepare

__all__ = ["IMAGE_TYPES", "PDF", "describe", "pdf_text", "prepare", "safe_name"]
