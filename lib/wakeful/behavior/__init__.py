"""The agent's editable folder, and the immutable releases made from it."""

from wakeful.behavior.diffs import differences
from wakeful.behavior.folders import install_skills, lay_out, read_files, read_folder, write_files
from wakeful.behavior.release import contents, release_of, short_id, soul_of
from wakeful.behavior.skills import Skill, skills_of
from wakeful.behavior.symptoms import symptom_of
from wakeful.behavior.validation import validate

__all__ = [
    "Skill",
    "contents",
    "differences",
    "install_skills",
    "lay_out",
    "read_files",
    "read_folder",
    "release_of",
    "short_id",
    "skills_of",
    "soul_of",
    "symptom_of",
    "validate",
    "write_files",
]
