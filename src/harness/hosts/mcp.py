"""Which files an MCP tool writes. The protocol does not tell a hook, so its name and arguments must.

A tool that is not recognised is treated as a shell command is: the diff shows what it did.
"""

import os

_EDITS = {"write", "edit", "replace", "insert", "append", "patch"}
_EDITS_IF_OF_A_FILE = {"create", "update", "save", "delete", "remove", "move", "rename"}
_READS = {"read", "get", "list", "search", "find"}
_PATHS = ("path", "file_path", "filePath", "source", "destination")
# Any other relative path may be of a server's own folder, or of a repository on a forge.
_PROJECT_PATHS = ("relative_path", "pathInProject")


def written_paths(tool: str, arguments: object) -> list[str]:
    """Hosts name such a tool `mcp__SERVER__TOOL`, `mcp_SERVER_TOOL` or `MCP:TOOL`."""
    if not tool.startswith(("mcp_", "MCP:")) or not isinstance(arguments, dict):
        return []
    name = tool[4:].rpartition("__")[2]
    spaced = "".join(f" {each}" if each.isupper() else each if each.isalpha() else " " for each in name)
    words = set(spaced.lower().split())
    if words & _READS or not (words & _EDITS or ("file" in words and words & _EDITS_IF_OF_A_FILE)):
        return []
    return [
        path
        for key, path in arguments.items()
        if path
        and isinstance(path, str)
        and (key in _PROJECT_PATHS or (key in _PATHS and os.path.isabs(path)))
    ]
