"""Usage, in smolagents' own environment: smolagents_program.py URL MODEL MAX_STEPS GOAL"""

import subprocess
import sys

from smolagents import OpenAIModel, ToolCallingAgent, tool


@tool
def bash(command: str) -> str:
    """Run a shell command and return its output.

    Args:
        command: The command to run.
    """
    ran = subprocess.run(["bash", "-c", command], capture_output=True, text=True)
    return ran.stdout + ran.stderr


def main(url: str, name: str, max_steps: str, goal: str) -> None:
    model = OpenAIModel(name, api_base=url, api_key="none")
    ToolCallingAgent([bash], model, max_steps=int(max_steps)).run(goal)


if __name__ == "__main__":
    main(*sys.argv[1:])
