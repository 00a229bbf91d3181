"""Finds every simple command in a text."""

from rx.guards.policy.findings import WRITES, Part, risky
from rx.guards.policy.places import Places


def judge_command(text: str, places: Places) -> list[Part]:
    parts = []
    for piece in text.split("&&"):
        part = Part(piece.strip(), tuple(piece.split()))
        held = part.text.startswith(("git push", "sudo ", "ssh "))
        part.findings.append(
            risky("reaches outside", lifts=True, rule=part.text) if held else WRITES
        )
        parts.append(part)
    return parts
