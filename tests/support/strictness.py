"""The reasons for which real servers answer a chat request with HTTP 400."""

from typing import Any

import orjson

from tests.support.turns import Json


class Rejected(Exception):
    pass


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Rejected(reason)


class Inspector:
    """Checks one connection's requests, skipping the messages that it has already accepted."""

    def __init__(self) -> None:
        self._accepted: list[Json] = []
        self._ids: set[str] = set()

    def check(self, request: Any, *, ollama: bool, alternating: bool) -> None:
        require(isinstance(request, dict), "the body is not a JSON object")
        require(isinstance(request.get("model"), str), "`model` is missing")
        require(request.get("stream") is True, "this server only streams")
        require(request.get("tools") != [], "`tools` is empty")
        messages = request.get("messages")
        require(messages and isinstance(messages, list), "`messages` is missing or empty")
        accepted, self._accepted = self._accepted, []
        if messages[: len(accepted)] != accepted or not accepted:
            accepted, self._ids = [], set()
        try:
            _check_settings(request)
            self._check_messages(messages, len(accepted), ollama, alternating)
        except (AttributeError, KeyError, TypeError) as error:
            raise Rejected(f"the request has the wrong shape: {error!r}") from error
        self._accepted = messages

    def _check_messages(
        self, messages: list[Json], start: int, ollama: bool, alternating: bool
    ) -> None:
        unanswered: list[str] = []
        for position in range(start, len(messages)):
            message, where = messages[position], f"message {position}"
            role, content = message.get("role"), message.get("content")
            if role == "tool":
                answers = message.get("tool_name" if ollama else "tool_call_id")
                require(answers in unanswered, f"{where} is a result with no call: {answers!r}")
                unanswered.remove(answers)
            else:
                require(not unanswered, f"{where} follows unanswered calls: {unanswered}")
            if role == "assistant":
                calls = message.get("tool_calls")
                require(calls != [], f"{where} has an empty `tool_calls`")
                require(content or calls, f"{where} is an empty assistant message")
                unanswered = [self._check_call(call, where, ollama) for call in calls or ()]
            else:
                roles = ("user", "tool") if position else ("user", "system", "developer")
                require(role in roles, f"{where} has a bad role: {role!r}")
                require(isinstance(content, str | list), f"{where} has no content")
            if alternating and position and role != "tool":
                require(role != messages[position - 1]["role"], f"{where}: roles must alternate")
        require(not unanswered, f"the history ends with unanswered calls: {unanswered}")
        require(messages[-1]["role"] in ("user", "tool"), "nothing is left to reply to")

    def _check_call(self, call: Json, where: str, ollama: bool) -> str:
        name, arguments = call["function"]["name"], call["function"]["arguments"]
        require(name and isinstance(name, str), f"{where} has a call with no name")
        if ollama:
            require(isinstance(arguments, dict), f"{where}: arguments must be an object")
            return str(name)
        require(call.get("type") == "function", f"{where} has a call with no type")
        require(call.get("id"), f"{where} has a call with no ID")
        require(call["id"] not in self._ids, f"{where} has a duplicate ID: {call['id']!r}")
        self._ids.add(call["id"])
        try:
            parsed = orjson.loads(arguments)
        except ValueError:
            parsed = None
        require(isinstance(parsed, dict), f"{where} has arguments that are not a JSON object")
        return str(call["id"])


def _check_settings(request: Json) -> None:
    for tool in request.get("tools") or ():
        require(tool["type"] == "function" and tool["function"]["name"], "a tool has no name")
        require(tool["function"]["parameters"]["type"] == "object", "a tool takes no object")
    if response_format := request.get("response_format"):
        require(response_format["json_schema"]["schema"], "`response_format` has no schema")
