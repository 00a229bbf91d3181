"""`mini` with its default config, unattended. It saves a trajectory, which it never reads."""

from benchmarks.bench import cache, model
from benchmarks.bench.agents.agent import Agent
from benchmarks.scratch import Scratch
from tests.support.server import MODEL
from tests.support.turns import call

VERSION = "2.4.6"
_BENEATH = ("litellm==1.115.1", "openai==3.76.1")
_ENVIRONMENT = {
    "MSWEA_CONFIGURED": "true",  # or it asks its first-run questions
    "MSWEA_COST_TRACKING": "ignore_errors",  # the model has no price
    "OPENAI_API_KEY": "none",
    "HF_HUB_OFFLINE": "1",
    # LiteLLM would download each of these lists.
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_AUTOROUTER_PRESETS": "True",
    "LITELLM_LOCAL_BLOG_POSTS": "True",
    "LITELLM_LOCAL_POLICY_TEMPLATES": "True",
}


def install() -> Agent:
    environment = cache.from_pypi("mini-swe-agent", f"mini-swe-agent=={VERSION}", *_BENEATH)

    def start(scratch: Scratch, url: str, steps: int) -> list[str]:
        scratch.env |= _ENVIRONMENT
        config = ["-c", "mini.yaml", "-c", f"model.model_kwargs.api_base={url}"]
        task = ["--yolo", "--exit-immediately", "--task", model.GOAL]
        return [str(environment / "bin/mini"), "--model", f"openai/{MODEL}", *config, *task]

    ending = call("bash", command="echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")
    dialect = model.Dialect("bash", "command", ending, "chat")
    return Agent("mini-swe-agent", VERSION, environment, dialect, start)
