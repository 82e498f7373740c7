"""Ruby, with Bundler. One probe makes RSpec and minitest name their tests and leave out files."""

import os
import re
from collections.abc import Iterable

from harness.ecosystems.ecosystem import PROBES, Ecosystem, Request, Runner
from harness.ecosystems.survey import Recipe, Survey, joined

_SUFFIXES = (".rb", ".erb", ".haml", ".slim", ".jbuilder", ".rake")
# Rake's default task is by custom the tests.
_RUNS_TESTS = r"(?<![\w.-])rspec(?![\w./-])|\b(rake|rails)( [\w:]+)* (test|spec)\b|\brake$"
_MINITEST_SUITES = r"_test\.rb$|(^|/)test_(?!helper)[^/]*\.rb$"


def _ask(request: Request) -> dict[str, str]:
    probe, found = str(PROBES / "harness_ruby.rb"), {}
    if re.search(r"\s", probe):  # RUBYOPT knows no quotes
        probe = "harness_ruby"
        found["RUBYLIB"] = os.pathsep.join(filter(None, [request.env.get("RUBYLIB"), str(PROBES)]))
    return found | {"RUBYOPT": f"{request.env.get('RUBYOPT', '')} -r{probe}".strip()}


def _test_command(project: Survey, execute: str, gems: str) -> str:
    """Both RSpec and minitest call their files `_spec.rb`, and some projects use both."""
    tests = project.tests((".rb",))
    specs = [path for path in tests if path.endswith("_spec.rb")]
    has_units = any(re.search(_MINITEST_SUITES, path) for path in tests)
    helpers = project.text(*specs[:1], "spec/spec_helper.rb")
    if specs and (re.search(r"""['"<]rspec[\w-]*['">]""", gems) or "minitest" not in gems + helpers):
        runs_units = has_units and project.enforces(r"(?m)\b(rake|rails)( [\w:]+)* test\b|\brake$")
        return joined(f"{execute}rspec", _minitest(project, execute, "test") if runs_units else "")
    return _minitest(project, execute, "test" if has_units else "spec") if specs or has_units else ""


def _minitest(project: Survey, execute: str, folder: str) -> str:
    if project.has("bin/rails"):
        return f"{execute}ruby bin/rails test"
    if task := re.search(r"TestTask\.(?:new|create)(?:[( ]+[:'\"](\w+))?", project.text("Rakefile")):
        return f"{execute}rake {task[1] or 'test'}"
    pattern = "*_spec" if folder == "spec" else "{*_test,test_*}"
    load = f"Dir['./{folder}/**/{pattern}.rb'].sort.each {{ |file| require file }}"
    return f'{execute}ruby -Ilib -I{folder} -e "{load}"'


def _recipe(project: Survey) -> Recipe | None:
    """None for a Gemfile that only brings a tool, such as Jekyll or CocoaPods."""
    bundled = project.has("Gemfile")
    execute = "bundle exec " if bundled else ""
    gems = re.sub(r"(?m)^\s*#.*", "", project.text("Gemfile", *project.matching(r"[^/]*\.gemspec")))
    if not (test := _test_command(project, execute, gems)):
        return None
    lint = ""
    if re.search(r"""['"]standard['"]""", gems) and project.enforces(r"\bstandard(rb)?\b"):
        lint = f"{execute}standardrb"
    elif "rubocop" in gems and project.has(".rubocop.yml") and project.enforces("rubocop"):
        lint = f"{execute}rubocop"
    return Recipe(
        tool="ruby",
        source=project.source(_SUFFIXES, "Gemfile"),
        # Without a lock file, `install` asks the registry even when it has every gem.
        setup="(bundle check || bundle install)" if bundled else "",
        gates={"lint": lint, "test": test},
    )


class Ruby(Ecosystem):
    code = (".rb",)
    tests = r"(^|/)spec/((spec|rails)_helper\.rb$|(support|factories|fixtures)/)"
    runner_files = r"(^|/)(\.rspec|\.simplecov|Rakefile)$"
    manifests = r"Gemfile|[^/]*\.gemspec"
    install_settings = (".ruby-version",)
    commands = {"lint": r"\b(rubocop|standardrb)\b"}
    runners = (
        Runner(command=_RUNS_TESTS, suites=r"_spec\.rb$", ask=_ask),
        Runner(command=r"\bruby\b[^&|;]* -I ?\S*\b(test|spec)\b", suites=_MINITEST_SUITES),
    )
    stop_early = ("rake",)
    by_products = r"\.bundle|vendor/bundle|\.rspec_status"
    leading_back = ("BUNDLE_GEMFILE",)

    def recipes(self, found: Survey) -> Iterable[tuple[str, Recipe | None]]:
        folders = found.projects(("Gemfile", "Rakefile", ".rspec"), ("Gemfile.lock",))
        return ((each, _recipe(found.within(each))) for each in folders)
