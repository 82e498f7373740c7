"""Reads shell text, following what was downloaded or decoded through pipes, variables and files."""

import codecs
import posixpath
import re

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from harness.security import known_programs, source_code
from harness.security.alerts import Call, Reading, Severity, Sign

# The alerts that running some data would raise.
Taint = frozenset[str]
CLEAN: Taint = frozenset()
_PARSER = Parser(Language(tree_sitter_bash.language()))
_DEEPEST = 8  # shells within shells
_MOST_PIPES = 3000  # the parser's memory grows with the square of a pipeline's length
_LONGEST_VALUE = 4096  # `a=$a$a`, repeated, would double without end


def read(text: str, language: str = "shell") -> Reading:
    try:
        return _read(text, language, 0, CLEAN)[0]
    except RecursionError:  # no honest script is this intricate
        return Reading([Sign("unreadable", "high", "too deeply nested or too long")])


def _read(text: str, language: str, depth: int, stdin: Taint) -> tuple[Reading, Taint]:
    if depth > _DEEPEST or (language == "shell" and text.count("|") > _MOST_PIPES):
        raise RecursionError
    if language == "shell":
        script = _Script(text, depth, stdin)
        return script.reading, script.output
    reading, embedded = source_code.read(text)
    for line, command in embedded:
        inner, _ = _read(command, "shell", depth + 1, CLEAN)
        # Put together from a program's string literals, it need not be whole shell text.
        reading.add(inner.without("unreadable"), line)
    return reading, CLEAN


def _source(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


class _Script:
    """One shell text. Its signs and calls go to `reading`, and the taint of what it prints to `output`."""

    def __init__(self, text: str, depth: int, stdin: Taint) -> None:
        self.depth = depth
        self.reading = Reading()
        self.values = {"HOME": "~", "IFS": " ", "SHELL": "sh"}
        self.tainted: dict[str, Taint] = {}  # by `$variable`, file name or function name
        self.folder = ""
        root = _PARSER.parse(text.encode(errors="replace")).root_node
        self.output = self.flow(root, stdin)
        if root.has_error:
            # The sign does not quote the text, which may be secret: `source .env` leads here too.
            self.reading.signs.append(Sign("unreadable", "low", "does not parse as shell"))
            self.reading.add(source_code.read(text)[0], 1)

    def report(self, node: Node, kind: str, severity: Severity = "high") -> None:
        while node.parent and node.parent.type in ("pipeline", "redirected_statement"):
            node = node.parent
        self.reading.signs.append(Sign(kind, severity, _source(node), node.start_point[0] + 1))

    def word(self, node: Node) -> str:
        """What a word comes to, with `$` for each part that only a run would tell."""
        text = _source(node)
        if node.type in ("string", "concatenation", "command_name"):
            parts = (self.word(part) for part in node.children if part.type != '"')
            return ("\n" if "\n" in text and node.named_child_count > 1 else "").join(parts)
        if node.type in ("simple_expansion", "expansion"):
            return self.values.get(text.strip("${}"), "$")
        if node.type == "ansi_c_string":
            escapes = r"\\(?:x[0-9a-fA-F]{2}|[0-3][0-7]{2}|[nt])"
            return re.sub(escapes, lambda found: codecs.decode(found[0], "unicode_escape"), text[2:-1])
        if node.type == "raw_string":
            return text[1:-1]
        if node.type.endswith("substitution"):
            located = re.fullmatch(r"(?:\$\(|`)(?:which|command -v|echo) ([\w./-]+)[)`]", text)
            return located[1] if located else "$"
        return re.sub(r'\\([$`"\\])' if node.type == "string_content" else r"\\(.)", r"\1", text)

    def flow(self, node: Node, stdin: Taint) -> Taint:
        """Report what `node` does, and give the taint of its output."""
        if node.type in ("word", "comment"):  # most nodes, and nothing is inside them
            return CLEAN
        if node.type == "command":
            return self.command(node, stdin)
        if node.type == "redirected_statement":
            return self.redirected(node, stdin)
        if node.type == "variable_name":
            return self.tainted.get(f"${_source(node)}", CLEAN)
        if node.type == "pipeline":
            for stage in node.named_children:
                stdin = self.flow(stage, stdin)
            if known_programs.is_shell_relay(_source(node)):
                self.report(node, "reverse-shell")
            return stdin
        if node.type == "variable_assignment":
            self.assign(node, stdin)
            return CLEAN
        taint = CLEAN.union(*(self.flow(child, stdin) for child in node.named_children))
        if node.type == "function_definition":
            self.tainted[f"{_source(node.child_by_field_name('name'))}()"] = taint
            return CLEAN
        return taint

    def assign(self, node: Node, stdin: Taint) -> None:
        name, value = _source(node.child_by_field_name("name")), node.child_by_field_name("value")
        self.tainted[f"${name}"] = self.flow(value, stdin) if value else CLEAN
        self.values[name] = self.word(value)[:_LONGEST_VALUE] if value else ""
        if self.values[name] == "$":  # such as `$(mktemp)`: the variable stands for the file
            self.values[name] = f"${name}"

    def file_taint(self, path: str) -> Taint:
        return self.tainted.get(posixpath.normpath(path), CLEAN)

    def write_file(self, node: Node, path: str, taint: Taint) -> None:
        if known_programs.STARTS_UP.search(path):
            self.report(node, "persistence", "medium" if path.endswith(("rc", "profile")) else "high")
        if path.strip("$-0123456789") and not path.startswith("/dev/"):
            self.tainted[posixpath.normpath(path)] = taint

    def redirected(self, node: Node, stdin: Taint) -> Taint:
        body = node.child_by_field_name("body")
        written, later = [], []
        for redirect in (child for child in node.named_children if child != body):
            later += [part for part in redirect.named_children if part.type == "pipeline"]
            parts = [part for part in redirect.named_children if part.type != "pipeline"]
            target = redirect.child_by_field_name("destination")
            path = self.word(target) if target else ""
            if re.match("/dev/(?:tcp|udp)/", path):
                shell = re.search(r"sh\b|^exec\b", _source(body)) and not known_programs.LOOPBACK.search(path)
                self.report(node, "reverse-shell" if shell else "netcat", "high" if shell else "medium")
            if re.match(r"[\d&]?>", _source(redirect)):
                written.append((path, parts))
            else:
                stdin = stdin.union(self.file_taint(path), *(self.flow(part, CLEAN) for part in parts))
        taint = self.flow(body, stdin) if body else CLEAN
        for path, parts in written:
            self.write_file(node, path, taint)
            for part in parts:
                self.flow(part, taint)
        for stages in later:  # what follows `<<END |`
            taint = self.flow(stages, taint)
        return taint

    def command(self, node: Node, stdin: Taint) -> Taint:
        words: list[str] = []
        taints: list[Taint] = []
        for part in node.named_children:
            taint = self.flow(part, stdin)
            if part.type.endswith("redirect"):
                stdin |= taint
            elif part.type != "variable_assignment":
                text = self.word(part)
                unquoted = "$" in _source(part) and not re.search("[\"']", _source(part))
                for word in text.split() if unquoted else [text]:
                    words.append(word)
                    taints.append(taint | self.file_taint(word))
        start = known_programs.program_index(words)
        if start >= len(words):
            return CLEAN
        if "xargs" in words[:start]:
            words, taints = [*words, "$"], [*taints, stdin]
        return self.run(node, words[start:], taints[start:], stdin)

    def run(self, node: Node, words: list[str], taints: list[Taint], stdin: Taint) -> Taint:
        code, output = self.interpret(node, words, taints, stdin)
        for kind in sorted(taints[0] | code):
            self.report(node, kind)
        if verdict := known_programs.judge(words, _source(node.parent)):
            self.report(node, *verdict)
        if words[0] == "read":
            self.tainted |= {f"${name}": stdin for name in words[1:]}
        if words[0] == "cd" and len(words) > 1:
            self.folder = words[1]
        for call in known_programs.calls(words):
            self.call(call)
        taint = output.union(
            stdin, known_programs.produces(words), self.tainted.get(f"{words[0]}()", CLEAN), *taints[1:]
        )
        for path in known_programs.files_written(words):
            self.write_file(node, path, taint)
        return taint

    def call(self, call: Call) -> None:
        self.reading.calls.append(call)
        if self.folder:
            self.reading.calls.append(Call(posixpath.join(self.folder, call.path), call.language, call.entry))

    def interpret(
        self, node: Node, words: list[str], taints: list[Taint], stdin: Taint
    ) -> tuple[Taint, Taint]:
        """Read the code that an interpreter is given, and return the taints of that code and its output."""
        language, form, at = known_programs.code_of(words)
        if form == "file":
            self.call(Call(words[at], language))
            return taints[at], CLEAN
        if form == "inline":
            takes_all = language == "powershell" or known_programs.name_of(words[0]) in ("eval", "cmd")
            code = " ".join(words[at:]) if takes_all else words[at]
            whole = language == "shell" or re.fullmatch(r"\$\w*", code)
            evaluates_input = code == "{}" or (language != "shell" and source_code.EVALUATES.search(code))
            taint = (taints[at] if whole else CLEAN) | (stdin if evaluates_input else CLEAN)
            return taint, self.inline(node, code, language, stdin)
        if form == "stdin" and (code := self.literal_input(node)):
            return stdin if language == "shell" else CLEAN, self.inline(node, code, language, CLEAN)
        return stdin if form else CLEAN, CLEAN

    def inline(self, node: Node, code: str, language: str, stdin: Taint) -> Taint:
        if language != "shell":
            self.report(node, "inline-interpreter", "medium")
        reading, output = _read(code, language, self.depth + 1, stdin)
        self.reading.add(reading, node.start_point[0] + 1)
        return output

    def literal_input(self, node: Node) -> str:
        """A here-document, a here-string, or what `echo` pipes in."""
        outer = node.parent if node.parent and node.parent.type == "redirected_statement" else node
        for redirect in outer.named_children:
            if redirect.type == "herestring_redirect":
                return self.word(redirect.named_children[-1])
            if bodies := [part for part in redirect.named_children if part.type == "heredoc_body"]:
                return _source(bodies[0])
        before = node.prev_named_sibling if node.parent and node.parent.type == "pipeline" else None
        if before and _source(before).startswith(("echo ", "printf ")):
            return self.word(before.named_children[-1])
        return ""
