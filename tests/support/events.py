"""Hook events in the shape that Claude Code and Codex send, put through the installed hook program."""

import json

from support.project import BIN


class Session:
    def __init__(self, project, name="session-1", host="claude", cwd=".", env=None):
        self.project, self.name, self.host, self.env = project, name, host, env
        self.cwd = project.path / cwd

    def send(self, event, **fields):
        payload = {"hook_event_name": event, "session_id": self.name, "cwd": str(self.cwd), **fields}
        text = json.dumps(payload, ensure_ascii=False)
        ran = self.project.run(BIN / "harness-hook", self.host, stdin=text, cwd=self.cwd, env=self.env)
        reply = json.loads(ran.out or "{}")
        assert "not guarding" not in reply.get("systemMessage", "") or fields.get("faulty"), reply
        return reply

    def denial(self, path, tool="Edit", key="file_path"):
        """Why an edit of `path` is denied; empty when it is not."""
        return self._denial(tool, {key: str(self.project.path / path)})

    def patch_denial(self, *headers):
        return self._denial(
            "apply_patch", {"command": "\n".join(["*** Begin Patch", *headers, "*** End Patch"])}
        )

    def _denial(self, tool, arguments):
        answer = self.send("PreToolUse", tool_name=tool, tool_input=arguments).get("hookSpecificOutput", {})
        assert answer.get("permissionDecision", "deny") == "deny"
        return answer.get("permissionDecisionReason", "")

    def edit(self, path, content):
        assert not self.denial(path)
        self.project.write({path: content})
        self.send("PostToolUse", tool_name="Edit", tool_input={"file_path": str(self.project.path / path)})

    def shell(self, command="git status"):
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        self.send("PreToolUse", **call)
        ran = self.project.run(command, code=None)
        self.send("PostToolUse", **call, tool_response={})
        return ran

    def brief(self, source="startup"):
        return _context(self.send("SessionStart", source=source))

    def prompt(self, text):
        reply = self.send("UserPromptSubmit", prompt=text)
        assert "decision" not in reply
        return _context(reply)

    def hold(self, **fields):
        """Why the stop is held; empty when it is not."""
        return self.send("Stop", last_assistant_message="All done.", **fields).get("reason", "")


def _context(reply):
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")
