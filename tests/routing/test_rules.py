import pytest

from rx.advisers.routing.needs import Need, kinds_of
from rx.advisers.routing.rules import Candidate, by_rules

PLAIN = Need((), 1000, images=False, tools=True)


@pytest.mark.parametrize(
    ("need", "facts", "chosen", "why"),
    [
        ({}, [{}, {}], "a", "listed first"),
        ({}, [{"trouble": "is down"}, {}], "b", "a is down"),
        ({"images": True}, [{}, {"vision": True}], "b", "can see images"),
        ({"images": True}, [{"vision": False}, {}], "b", "a can't see images"),
        ({"images": True}, [{"vision": False}, {"vision": False}], "a", "first"),
        ({"tokens": 7000}, [{"window": 8000}, {}], "b", "7,000 tokens are too many for a"),
        ({"tokens": 9000}, [{"window": 4000}, {"window": 8000}], "b", "the most room"),
        ({"kinds": ("debug", "code")}, [{"good_for": ["code"]}, {"good_for": ["debug"]}], "b", ""),
        ({"kinds": ("code",)}, [{"good_for": ["write"]}, {}], "b", "no task for a"),
        ({}, [{"tools": False}, {}], "b", "a can't call tools"),
        ({"tools": False}, [{"tools": False}, {}], "a", "first"),
        ({"kinds": ("code",)}, [{"tools": False, "good_for": ["code"]}, {}], "a", "(code)"),
        ({"kinds": ("code",)}, [{"window": 512, "good_for": ["code"]}, {}], "b", "too many"),
    ],
)
def test_the_rules_in_their_order(need, facts, chosen, why):
    candidates = [Candidate(n, "ab"[n], **said) for n, said in enumerate(facts)]
    pick = by_rules(PLAIN._replace(**need), candidates)
    assert candidates[pick.number].name == chosen
    assert why in pick.why


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Why is the build slow", "question"),
        ("It ends in an error.\nCan you fix it?", "debug"),
        ("could you please rename the folder?", "shell"),
        ("Can you please explain this crash?", "question"),
        ("make the tests pass", "debug"),
        ("Design a cache for the store", "plan"),
        ("Update the README", "write"),
        ("Add paging to list.py", "code"),
        ("rename every photo by its date", "shell"),
    ],
)
def test_the_kind_of_a_goal(text, kind):
    assert kinds_of(text)[0] == kind
