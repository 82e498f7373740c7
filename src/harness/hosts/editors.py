"""What a person typed, without the context that an editor's chat puts in front of it. Hooks load this."""

_TAG = "<ide_"  # Claude Code's extensions: <ide_opened_file>, <ide_selection>
_REQUEST_HEADINGS = ("\n## My request for Codex:", "\n## My request:")


def typed_part(prompt: str) -> str:
    rest = prompt.lstrip()
    if rest.startswith("#"):
        # The last one counts, since a selection that comes before it may hold the heading too.
        place, heading = max((f"\n{rest}".rfind(each), each) for each in _REQUEST_HEADINGS)
        return prompt if place < 0 else f"\n{rest}"[place + len(heading) :].lstrip()
    while rest.startswith(_TAG):
        _, closed, after = rest.partition(f"</{rest[1:].partition('>')[0]}>")
        if not closed:
            break
        prompt = rest = after.lstrip()
    return prompt
