from tests.support.server import call

VALUES = {
    "2 * (1500 + 4) ** 2": "4524032",
    "2**64 // 3": "6148914691236517205",
    "round(math.sqrt(2) * sin(pi / 4), 9)": "1.0",
    "max([1, 2]) + mean(1, 3) =": "4",
    "pow(7, 10**100, 13)": "9",
    "2^10 + 1": "1025\n[^ was read as a power. For the other meaning, use xor(a, b).]",
}
FAULTS = {
    "10**100000": "over 100,000 digits",
    "9**9**9": "over 100,000 digits",
    "factorial(10**9)": "over 100,000 digits",
    "comb(10**9, 10**8)": "over 100,000 digits",
    "1 << 10**12": "over 100,000 digits",
    "10**99999 * 10**99999": "over 100,000 digits",
    "pow(3, 10**9999, 10**9999 + 1)": "too long",
    "1e308 * 10": "too large",
    "1 / 0": "divides by zero",
    "(-8) ** 0.5": "not a real number",
    "1,000 + 2": "no thousands separators",
    "2(3)": "To multiply",
    "5!": "no expression",
    "+".join("1" * 9000): "in parts",
    "open('a')": "open is no function",
    "pi.real": "only numbers",
    "'a' * 9": "only numbers",
}


def test_it_gives_a_value_or_says_at_once_why_not(use, workspace):
    (workspace / "simpleeval.py").write_text("raise SystemExit")
    expressions = [*VALUES, *FAULTS, "factorial(20000)"]
    results = use(*(call("calculator", expression=text) for text in expressions))
    results = dict(zip(expressions, results, strict=True))
    for text, value in VALUES.items():
        assert results[text] == ("ok", value)
    for text, words in FAULTS.items():
        assert (results[text][0], words in results[text][1]) == ("error", True), results[text]
    assert results["factorial(20000)"][1].endswith("[The two ends of 77,338 digits.]")
