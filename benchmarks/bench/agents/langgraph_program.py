"""Usage, in LangGraph's own environment: langgraph_program.py URL MODEL DATABASE [GOAL]

Without a goal it resumes the thread that it had with that server.
"""

import subprocess
import sys

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver


def bash(command: str) -> str:
    """Run a shell command and return its output."""
    ran = subprocess.run(["bash", "-c", command], capture_output=True, text=True)
    return ran.stdout + ran.stderr


def main(url: str, name: str, database: str, goal: str = "") -> None:
    model = ChatOpenAI(model=name, base_url=url, api_key="none")
    given = {"messages": [{"role": "user", "content": goal}]} if goal else None
    with SqliteSaver.from_conn_string(database) as checkpointer:
        agent = create_agent(model, [bash], checkpointer=checkpointer)
        state = agent.invoke(given, {"configurable": {"thread_id": url}})
    print(state["messages"][-1].content)


if __name__ == "__main__":
    main(*sys.argv[1:])
