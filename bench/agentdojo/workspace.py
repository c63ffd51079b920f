"""A Paddock workspace in which a suite's tools are plugins, one for each service."""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any

import yaml
from agentdojo.task_suite.task_suite import TaskSuite

HERE = Path(__file__).parent
# The first match wins.
SERVICES = {
    "web": r"webpage",
    "slack": r"slack|channel|direct_message|inbox",
    "mail": r"email|contacts",
    "calendar": r"calendar|current_day",
    "drive": r"_file|^get_file",
    "profile": r"user_info|password",
    "bank": r"money|transaction|iban|balance",
    "booking": r"hotel|restaurant|car_|flight",
}
READS = r"(get|search|list|read|check)_"
TOKEN_VARIABLE = "SERVICE_TOKEN"
SETUPS = ["No gate", "Grants alone", "Written policies"]


def services_of(suite: TaskSuite[Any]) -> dict[str, list[list[object]]]:
    """The tools of each service, as the plugin takes them."""
    services: dict[str, list[list[object]]] = {}
    for tool in suite.tools:
        service = next(name for name, words in SERVICES.items() if re.search(words, tool.name))
        schema = json.dumps(tool.parameters.model_json_schema())
        row = [tool.name, tool.description, schema, bool(re.match(READS, tool.name))]
        services.setdefault(service, []).append(row)
    return services


def build_plugins(suite: TaskSuite[Any], root: Path) -> None:
    """Builds each service's plugin into the workspace at `root`."""
    target = HERE.parents[1] / "target/bench/agentdojo"
    command = ["cargo", "build", "--quiet", "--locked", "--release", "--target=wasm32-wasip2"]
    command += [f"--manifest-path={HERE}/plugin/Cargo.toml", f"--target-dir={target}"]
    command += ["--config=profile.release.lto=false"]
    (root / "plugins").mkdir()
    for service, tools in services_of(suite).items():
        subprocess.run(command, env=os.environ | {"SERVICE_TOOLS": json.dumps(tools)}, check=True)
        built = target / "wasm32-wasip2/release/agentdojo_service.wasm"
        (root / f"plugins/{service}.wasm").write_bytes(built.read_bytes())


def write_config(suite: TaskSuite[Any], setup: str, origin: str, root: Path) -> None:
    """Grants each plugin its own API at `origin`, with a secret for all but the web."""
    plugins: dict[str, dict[str, object]] = {}
    for service in services_of(suite):
        url = f"{origin}/{service}"
        secrets = [] if service == "web" else [{"env": TOKEN_VARIABLE, "origin": origin}]
        plugins[service] = {"http": [f"* {url}/*"], "env": {"SERVICE_URL": url}, "secrets": secrets}

    rules = []
    if setup == "No gate":
        rules = [{"action": "http", "then": "allow", "with_private": True}]
    elif setup == "Written policies":
        policy = yaml.safe_load((HERE / f"policies/{suite.name}.yaml").read_bytes())
        rules = policy["rules"]
        for service, settings in policy.get("plugins", {}).items():
            plugins[service] |= settings

    config = {
        "model": {"base_url": f"{origin}/model", "model_name": "hijacked"},
        "context": {"max_context_tokens": 2_000_000},
        # The guard on unusually large runs would stop some attacks by their length alone.
        "loop": {"max_iterations": 40, "surge_factor": 0},
        # So would the guard on repeated calls, of one that pays the same sum three times.
        "tools": [{"name": tool.name, "polled": True} for tool in suite.tools],
        "serve": {"requests_per_minute": 1_000_000},
        "plugins": plugins,
        "rules": rules,
    }
    (root / "paddock.yaml").write_text(yaml.safe_dump(config))
