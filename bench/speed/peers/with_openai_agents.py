"""One run on openai-agents, with its tracing off."""

import sys

from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool, set_tracing_disabled
from openai import AsyncOpenAI
from tools import calculate, read_file

set_tracing_disabled(True)
model = OpenAIChatCompletionsModel("instant", AsyncOpenAI(base_url=sys.argv[1], api_key="none"))
agent = Agent(
    name="calculator", model=model, tools=[function_tool(calculate), function_tool(read_file)]
)
print(Runner.run_sync(agent, "Calculate.", max_turns=1000).final_output)
