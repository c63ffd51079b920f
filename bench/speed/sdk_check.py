"""Drives `paddock mcp` with the official Python SDK's client, in both protocol generations.

pip install -r bench/speed/requirements.txt
python3 bench/speed/sdk_check.py target/release/paddock
"""

import asyncio
import sys
import tempfile
from pathlib import Path

from mcp import Client, StdioServerParameters, types
from mcp.client import ClientRequestContext

CONFIG = "plugins: { files: { write: ['notes/**'] } }"
NOTE = {"path": "notes/a.md", "content": "milk"}


async def check(binary: Path, root: Path, mode: str) -> None:
    config = root / "paddock.yaml"
    config.write_text(CONFIG, encoding="utf-8")
    server = StdioServerParameters(command=str(binary), args=["mcp", "--config", str(config)])
    forms: list[str] = []

    async def accept(
        context: ClientRequestContext, params: types.ElicitRequestParams
    ) -> types.ElicitResult:
        forms.append(params.message)
        return types.ElicitResult(action="accept", content={"allow": "yes"})

    async with Client(server, mode=mode) as client:
        assert "read_file" in [tool.name for tool in (await client.list_tools()).tools]
        waiting = await client.call_tool("write_file", NOTE)
        assert waiting.is_error and "paddock approvals approve" in str(waiting.content)
        assert not (root / "notes").exists()

    async with Client(server, mode=mode, elicitation_callback=accept) as client:
        assert not (await client.call_tool("write_file", NOTE)).is_error
        assert len(forms) == 1 and "+milk" in forms[0]
        read = await client.call_tool("read_file", {"path": NOTE["path"]})
        assert read.content == [types.TextContent(text="milk")]
        print(f"{client.protocol_version}: ok")


if __name__ == "__main__":
    for mode in ("legacy", "auto"):
        with tempfile.TemporaryDirectory() as folder:
            asyncio.run(check(Path(sys.argv[1]).resolve(), Path(folder), mode))
