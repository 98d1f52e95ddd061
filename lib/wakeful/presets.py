"""The model providers that set-up offers."""

import os

from wakeful.errors import InvalidError
from wakeful_protos.gateway.v1.operator_pb2 import Preset

OLLAMA = "ollama"
CUSTOM = "custom"

_PRESETS = (
    Preset(
        id="deepseek",
        label="DeepSeek",
        base_url="https://api.deepseek.com",
        model="deepseek-flash",
        key_variable="DEEPSEEK_API_KEY",
    ),
    Preset(
        id="openai",
        label="OpenAI",
        api="responses",
        base_url="https://api.openai.com/v1",
        model="gpt-5.4",
        key_variable="OPENAI_API_KEY",
    ),
    Preset(
        id="openrouter",
        label="OpenRouter",
        base_url="https://openrouter.ai/api/v1",
        model="openai/gpt-5.4",
        key_variable="OPENROUTER_API_KEY",
    ),
    Preset(
        id="gemini",
        label="Gemini",
        base_url="https://generativelanguage.googleapis.com/v1beta/openai",
        model="gemini-3.8-flash",
        key_variable="GEMINI_API_KEY",
    ),
    Preset(
        id="anthropic",
        label="Anthropic",
        api="messages",
        base_url="https://api.anthropic.com",
        model="claude-sonnet-5-6",
        key_variable="ANTHROPIC_API_KEY",
    ),
    Preset(id=OLLAMA, label="Ollama", base_url="http://localhost:11434/v1", model="qwen3"),
    Preset(id=CUSTOM, label="Any OpenAI-compatible URL"),
)


def presets() -> list[Preset]:
    """Each says whether this process has its key."""
    return [_with_key_found(preset) for preset in _PRESETS]


def preset_named(name: str) -> Preset:
    known = {preset.id: preset for preset in presets()}
    if found := known.get(name.lower() or CUSTOM):
        return found
    raise InvalidError(f"There is no such preset. Choose one of {', '.join(known)}.")


def key_in(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def _with_key_found(preset: Preset) -> Preset:
    variable = preset.key_variable
    found = Preset(api="chat", needs_key=bool(variable), key_found=bool(key_in(variable)))
    found.MergeFrom(preset)
    return found
