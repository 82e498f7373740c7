def edit_event(host, folder, file):
    """What each host that runs hook commands sends before it edits a file."""
    patch = f"*** Begin Patch\n*** Update File: {file}\n*** End Patch"
    name, tool, arguments = {
        "claude": ("PreToolUse", "Edit", {"file_path": file}),
        "codex": ("PreToolUse", "apply_patch", {"command": patch}),
        "gemini": ("BeforeTool", "write_file", {"file_path": file}),
        "cursor": ("preToolUse", "Write", {"file_path": file}),
    }[host]
    place = {"cwd": folder}
    if host == "cursor":  # it spells C:\work as /c:/work
        root = f"/{folder[0].lower()}{folder[1:]}".replace("\\", "/") if folder[1] == ":" else folder
        place = {"cwd": "", "workspace_roots": [root], "cursor_version": "3.0.0"}
    return {"hook_event_name": name, "session_id": "s", "tool_name": tool, "tool_input": arguments, **place}
