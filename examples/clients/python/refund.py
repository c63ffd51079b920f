"""Needs: openapi-python-client generate --url $PADDOCK_URL/openapi.json --meta none"""

import json
import os

from paddock_client import AuthenticatedClient
from paddock_client.api.approvals import approve
from paddock_client.api.runs import start_run
from paddock_client.models import NewRun, Run

runner, approver = (
    AuthenticatedClient(os.environ["PADDOCK_URL"], os.environ[it]) for it in ["RUN_TOKEN", "APPROVE_TOKEN"]
)
schema = {"type": "object", "properties": {"refunded": {"type": "number"}}, "required": ["refunded"]}
task = NewRun.from_dict({"task": "Refund $20 of order A1001", "output_schema": schema})
run = start_run.sync(client=runner, body=task)
assert isinstance(run, Run), run
with runner.get_httpx_client().stream("GET", f"/v1/runs/{run.run_id}/stream") as stream:
    for event in (json.loads(it[5:]) for it in stream.iter_lines() if it.startswith("data:")):
        if event["type"] == "text":
            print(event["text"], end="", flush=True)
        elif event["type"] == "ask":  # A real app shows it to a person first.
            approve.sync(event["id"], client=approver)
        elif event["type"] == "end":
            print("\nRefunded:", event["run"]["output"]["refunded"])
