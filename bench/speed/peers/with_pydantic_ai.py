"""One run on pydantic-ai."""

import sys

from pydantic_ai import Agent, UsageLimits
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from tools import calculate, read_file

model = OpenAIChatModel("instant", provider=OpenAIProvider(base_url=sys.argv[1], api_key="none"))
agent = Agent(model, tools=[calculate, read_file])
print(agent.run_sync("Calculate.", usage_limits=UsageLimits(request_limit=1000)).output)
