"""One run on LangGraph, with no checkpointer."""

import sys

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from pydantic import SecretStr
from tools import calculate, read_file

model = ChatOpenAI(model="instant", base_url=sys.argv[1], api_key=SecretStr("none"))
agent = create_agent(model, [calculate, read_file])
task = {"role": "user", "content": "Calculate."}
print(agent.invoke({"messages": [task]}, {"recursion_limit": 1000})["messages"][-1].content)
