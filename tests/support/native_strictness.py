"""The reasons for which OpenAI's, Anthropic's and Google's own APIs answer with HTTP 400."""

import json
import re

from tests.support.native_wires import seal, thinking_seal
from tests.support.strictness import require
from tests.support.turns import Json

_GEMINI_SIGNATURES = (seal("call"), "skip_thought_signature_validator")


def _check_streamed(request: Json) -> None:
    require(isinstance(request["model"], str), "`model` is missing")
    require(request["stream"] is True, "this server only streams")
    require(request.get("tools") != [], "`tools` is empty")
    require("seed" not in request, "Unknown parameter: `seed`")


def check_responses(request: Json) -> None:
    _check_streamed(request)
    require(request.get("store") is False, "this server stores nothing")
    for tool in request.get("tools", ()):
        require(tool["name"] and tool["strict"] is False, "a tool is nested, or strict")
    unanswered: list[str] = []
    ids: set[str] = set()
    items = request["input"]
    for item, following in zip(items, [*items[1:], {}], strict=True):
        match item.get("type", "message"):
            case "reasoning":
                is_whole = item.get("encrypted_content") == seal(item["id"])
                require(is_whole, "The encrypted content could not be verified")
                require(following.get("id"), "reasoning lacks its required following item")
            case "function_call":
                require(item["call_id"] and item["call_id"] not in ids, "a duplicate ID")
                require(re.fullmatch(r"[\w-]{1,64}", item["name"]), "a call has a bad name")
                require(isinstance(json.loads(item["arguments"], strict=False), dict), "no JSON")
                ids.add(item["call_id"])
                unanswered.append(item["call_id"])
            case "function_call_output":
                require(item["call_id"] in unanswered, "a result with no call")
                unanswered.remove(item["call_id"])
            case _:
                require(item["content"], "an empty message")
                require(item["role"] == "assistant" or not unanswered, "unanswered calls")
    require(not unanswered, f"the history ends with unanswered calls: {unanswered}")
    require(items[-1].get("role") != "assistant", "nothing is left to reply to")


def check_messages(request: Json) -> None:
    _check_streamed(request)
    require(request["max_tokens"] > 0, "`max_tokens` is required")
    require(request.keys().isdisjoint(("temperature", "top_p", "top_k")), "sampling is fixed")
    budget = request.get("thinking", {}).get("budget_tokens")
    require(budget is None or 1024 <= budget < request["max_tokens"], "a bad `budget_tokens`")
    unanswered: list[str] = []
    ids: set[str] = set()
    messages = request["messages"]
    require(len(messages) % 2, "the history must end with the user's message")
    for position, message in enumerate(messages):
        require(message["role"] == ("user", "assistant")[position % 2], "roles must alternate")
        require(message["content"], f"message {position} is empty")
        answers, asked = message["content"][: len(unanswered)], []
        found = sorted(block.get("tool_use_id", "") for block in answers)
        require(found == sorted(unanswered), f"unanswered calls: {unanswered}")
        for block in message["content"][len(answers) :]:
            require(block["type"] != "tool_result", "a result with no call")
            require(block["type"] != "text" or block["text"].strip(), "a blank text block")
            if block["type"] == "thinking":
                signature = thinking_seal(request, messages[:position], block["thinking"])
                require(block["signature"] == signature, "Invalid `signature` in `thinking` block")
            if block["type"] == "tool_use":
                require(request.get("tools"), "a history with calls needs `tools`")
                require(re.fullmatch(r"[\w-]+", block["id"]), "a call has a bad ID")
                require(block["id"] not in ids, "a duplicate ID")
                require(isinstance(block["input"], dict), "`input` must be an object")
                ids.add(block["id"])
                asked.append(block["id"])
        unanswered = asked


def check_gemini(request: Json) -> None:
    for tool in request.get("tools", ()):
        for function in tool["functionDeclarations"]:
            require(function["parametersJsonSchema"]["type"] == "object", "a tool takes no object")
    unanswered: list[tuple[str, str | None]] = []
    contents = request["contents"]
    require(len(contents) % 2, "the history must end with the user's turn")
    for position, content in enumerate(contents):
        require(content["role"] == ("user", "model")[position % 2], "roles must alternate")
        parts = content["parts"]
        require(parts, f"turn {position} is empty")
        for part in parts:
            require(part.get("text") != "" or "thoughtSignature" in part, "an empty text")
            require(part.get("inlineData", {}).get("mimeType") != "image/gif", "a GIF")
        answers = _namings(parts, "functionResponse")
        require(answers == unanswered, f"unanswered calls, or a result with no call: {answers}")
        unanswered = _namings(parts, "functionCall")
        if first := next((part for part in parts if "functionCall" in part), None):
            is_signed = first.get("thoughtSignature") in _GEMINI_SIGNATURES
            require(is_signed, "Function call is missing a thought_signature")


def _namings(parts: list[Json], kind: str) -> list[tuple[str, str | None]]:
    return [(part[kind]["name"], part[kind].get("id")) for part in parts if kind in part]
