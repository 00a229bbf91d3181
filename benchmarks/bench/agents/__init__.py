"""The agents that are compared, each set up as it documents, to reach only the scripted server."""

from benchmarks.bench.agents import codex, langgraph, mini_swe_agent, pi, smolagents

PEERS = {
    "pi": pi.install,
    "codex": codex.install,
    "smolagents": smolagents.install,
    "mini-swe-agent": mini_swe_agent.install,
    "langgraph": langgraph.install,
}
