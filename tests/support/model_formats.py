"""A scripted step as each model API streams it, with the tool names of the hosts that use that API."""

import json
import os

OUTPUT_TOKENS = 10


def for_path(path):
    route = path.partition("?")[0]
    formats = {
        "/messages": _anthropic,
        "/responses": _responses,
        "/chat/completions": _chat,
        "enerateContent": _gemini,
    }
    return next((answer for ending, answer in formats.items() if route.endswith(ending)), None)


def tool_names(body):
    offered = list(body.get("tools") or [])
    offered += [each for item in body.get("input") or [] for each in item.get("tools") or []]
    declared = [each for group in offered for each in group.get("functionDeclarations") or [group]]
    return [each.get("function", each).get("name", "") for each in declared]


def _identifier(prefix):
    return f"{prefix}_{os.urandom(8).hex()}"


def _text(step):
    text = step.given["text"]
    return text if isinstance(text, str) else json.dumps(text)


def _use(step, *, write, shell):
    """The tool's name and arguments, given the host's own two tools as functions."""
    if step.kind == "tool":
        return step.given["name"], step.given["arguments"]
    return {"write": write, "shell": shell}[step.kind](**step.given)


def _patch(path, content):
    added = "".join(f"+{line}\n" for line in content.splitlines())
    return f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch\n"


def _claude_uses(step, call):
    if step.kind == "say":
        structured = isinstance(step.given["text"], dict) and "StructuredOutput" in call.tools
        return [("StructuredOutput", step.given["text"])] if structured else []
    use = _use(
        step,
        write=lambda path, content: ("Write", {"file_path": path, "content": content}),
        shell=lambda command: ("Bash", {"command": command}),
    )
    # It replaces only a file that it has read.
    return [("Read", {"file_path": step.given["path"]}), use] if step.kind == "write" else [use]


def _anthropic(step, call):
    uses = _claude_uses(step, call)
    usage = {"input_tokens": step.tokens, "output_tokens": OUTPUT_TOKENS}
    message = {"id": _identifier("msg"), "role": "assistant", "model": call.model, "content": []}
    yield {"type": "message_start", "message": {"type": "message", "usage": usage, **message}}
    blocks = [
        (
            {"type": "tool_use", "id": _identifier("toolu"), "name": name, "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(arguments)},
        )
        for name, arguments in uses
    ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": _text(step)})]
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": "tool_use" if uses else "end_turn"},
        "usage": usage,
    }
    yield {"type": "message_stop"}


def _responses(step, _call):
    if step.kind == "say":
        item = {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": _text(step)}],
        }
    else:
        name, arguments = _use(
            step,
            write=lambda path, content: ("apply_patch", _patch(path, content)),
            shell=lambda command: ("exec_command", {"cmd": command, "yield_time_ms": 120_000}),
        )
        namespace, _, name = name.rpartition(".")
        item = {
            "name": name,
            "call_id": _identifier("call"),
            **({"namespace": namespace} if namespace else {}),
        }
        if isinstance(arguments, str):
            item |= {"type": "custom_tool_call", "input": arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(arguments)}
    response = {"id": _identifier("resp")}
    usage = {
        "input_tokens": step.tokens,
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": step.tokens + OUTPUT_TOKENS,
    }
    yield {"type": "response.created", "response": response}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {**response, "usage": usage}}


def _chat(step, call):
    def write(path, content):
        if "apply_patch" in call.tools:
            return "apply_patch", {"patchText": _patch(path, content)}
        return "write", {
            "filePath" if '"filePath"' in json.dumps(call.body.get("tools")) else "path": path,
            "content": content,
        }

    def shell(command):
        return "shell" if "shell" in call.tools else "bash", {"command": command}

    if step.kind == "say":
        delta, reason = {"content": _text(step)}, "stop"
    else:
        name, arguments = _use(step, write=write, shell=shell)
        function = {"name": name, "arguments": json.dumps(arguments)}
        use = {"index": 0, "id": _identifier("call"), "type": "function", "function": function}
        delta, reason = {"tool_calls": [use]}, "tool_calls"
    chunk = {"id": _identifier("chat"), "object": "chat.completion.chunk", "model": call.model}
    usage = {"prompt_tokens": step.tokens, "completion_tokens": OUTPUT_TOKENS}
    yield {**chunk, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
    yield {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage}


def _gemini(step, _call):
    if step.kind == "say":
        part = {"text": _text(step)}
    else:
        name, arguments = _use(
            step,
            write=lambda path, content: ("write_file", {"file_path": path, "content": content}),
            shell=lambda command: ("run_shell_command", {"command": command}),
        )
        part = {"functionCall": {"name": name, "args": arguments}}
    yield {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": step.tokens,
            "candidatesTokenCount": OUTPUT_TOKENS,
            "totalTokenCount": step.tokens + OUTPUT_TOKENS,
        },
    }
