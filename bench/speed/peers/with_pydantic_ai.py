"""One run on pydantic-ai."""

import sys

from calculator import calculate
from pydantic_ai import Agent, UsageLimits
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

model = OpenAIChatModel("instant", provider=OpenAIProvider(base_url=sys.argv[1], api_key="none"))
agent = Agent(model, tools=[calculate])
print(agent.run_sync("Calculate.", usage_limits=UsageLimits(request_limit=1000)).output)
