"""Your tools. After a change, run `paddock plugin build my-plugin`.

The model reads each tool's docstring and annotations. `paddock_http.request` sends
requests. Import modules at the top: only what is loaded during the build goes in.
"""

from pathlib import Path
from typing import Annotated

from paddock import plugin, tool


@tool(read_only=True)
def my_plugin_greet(name: Annotated[str, "Who to greet"]) -> str:
    """Greets someone by name."""
    return f"Hello, {name}!"


@tool(read_only=True)
def my_plugin_read(path: Annotated[str, "The file, such as notes/a.md"]) -> str:
    """Reads a text file."""
    return Path(path).read_text(encoding="utf-8")


Tools = plugin(
    version="0.1.0",
    description="Greets people and reads files",
    # This only asks. Access is granted in paddock.yaml.
    wants={"read": ["notes/**"]},
)
