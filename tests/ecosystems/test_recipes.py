"""What `init` concludes for Ruby, PHP, .NET and CMake, from manifests and from CI."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.ecosystems import detection, registry
from harness.git.repo import Repo

BUNDLE = "(bundle check || bundle install)"
COMPOSER = "composer install --no-interaction --no-progress"
RSPEC = {"Gemfile": 'gem "rspec"\ngem "rubocop"\n', "lib/a.rb": "", "spec/a_spec.rb": ""}
MINITEST = {"Gemfile": 'gem "minitest"\n', "lib/a.rb": "", "test/a_test.rb": ""}
PHP = {"src/A.php": "", "tests/ATest.php": "", "phpunit.xml.dist": ""}
PHPUNIT = PHP | {
    "composer.json": json.dumps({"require-dev": {"phpunit/phpunit": "*", "phpstan/phpstan": "*"}})
}
DOTNET = {"src/A/A.csproj": "", "src/A/A.cs": "", "check/Check.csproj": "Microsoft.NET.Test.Sdk"}
LISTS = 'project(a C)\noption(A_BUILD_TESTS "" OFF)\noption(ENABLE_FUZZ_TESTS "" OFF)\nenable_testing()\n'
CMAKE = {"CMakeLists.txt": LISTS, "src/a.c": "", "Makefile": "test:\n\t./demo\n"}
CASES = {
    "RSpec": (
        RSPEC | {".rubocop.yml": ""},
        BUNDLE,
        {"lint": "bundle exec rubocop", "test": "bundle exec rspec"},
    ),
    "minitest under Rake": (
        MINITEST | {"Rakefile": "Rake::TestTask.new(:unit)"},
        BUNDLE,
        {"test": "bundle exec rake unit"},
    ),
    "RSpec beside minitest": (
        MINITEST | RSPEC | {"Rakefile": "Rake::TestTask.new"},
        BUNDLE,
        {"test": "bundle exec rspec && bundle exec rake test"},
    ),
    "specs that the bundle cannot run": (
        RSPEC | MINITEST | {"Rakefile": "Minitest::TestTask.create"},
        BUNDLE,
        {"test": "bundle exec rake test"},
    ),
    "Rails": (MINITEST | {"bin/rails": ""}, BUNDLE, {"test": "bundle exec ruby bin/rails test"}),
    "a Gemfile for the site": ({"Gemfile": 'gem "jekyll"\n', "_plugins/a.rb": ""}, "", {}),
    "PHPUnit": (
        PHPUNIT | {"phpstan.neon": ""},
        COMPOSER,
        {"typecheck": "php vendor/bin/phpstan analyse", "test": "php vendor/bin/phpunit"},
    ),
    "Composer's script": (
        PHP | {"composer.json": '{"scripts": {"test": "tools/phpunit"}}'},
        COMPOSER,
        {"test": "composer test"},
    ),
    "a solution": (DOTNET | {"A.sln": ""}, "", {"test": "dotnet test A.sln", "build": "dotnet build A.sln"}),
    "projects with no solution": (
        DOTNET,
        "",
        {"test": "dotnet test check/Check.csproj", "build": "dotnet build src/A/A.csproj"},
    ),
    "CMake beside a Makefile": (
        CMAKE,
        "",
        {
            "test": "cmake -S . -B build -DA_BUILD_TESTS=ON && cmake --build build"
            " && ctest --test-dir build -C Debug --output-on-failure"
        },
    ),
    "CMake with a dependent option": (
        CMAKE
        | {"CMakeLists.txt": 'project(a)\ncmake_dependent_option(A_TESTS\n"" OFF B OFF)\ninclude(CTest)\n'},
        "",
        {
            "test": "cmake -S . -B build -DA_TESTS=ON && cmake --build build"
            " && ctest --test-dir build -C Debug --output-on-failure"
        },
    ),
    "CMake with no tests": (
        {"CMakeLists.txt": "project(a C)\n", "a.c": ""},
        "",
        {"build": "cmake -S . -B build && cmake --build build"},
    ),
}


@pytest.fixture
def detected(make_project):
    return lambda files: detection.detect(detection.survey(Repo.at(make_project(files).path)))


@pytest.mark.parametrize(("files", "setup", "gates"), CASES.values(), ids=CASES)
def test_the_gates_fit_the_project(detected, files, setup, gates):
    found = detected(files)
    assert (found.setup, found.gates) == (setup, gates)


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (RSPEC, "bundle exec rspec"),
        (RSPEC, "bundle exec rake"),
        (MINITEST, "bin/rails db:test:prepare test"),
        (PHPUNIT, "vendor/bin/phpunit --coverage-text"),
        (PHPUNIT, "composer test"),
        (PHPUNIT, "php artisan test"),
        (DOTNET, "dotnet test --no-build"),
        (CMAKE, "ctest --test-dir out"),
        (CMAKE, "cmake --build out --target test"),
    ],
)
def test_the_test_gate_gets_the_variables_of_cis_step(detected, files, command):
    steps = [{"run": command, "env": {"SHOP_MODE": "strict"}}]
    workflow = {"on": "push", "jobs": {"test": {"runs-on": "ubuntu-latest", "steps": steps}}}
    found = detected(files | {".github/workflows/ci.yml": json.dumps(workflow)})
    assert found.tables["test"].env == {"SHOP_MODE": "strict"}


@pytest.mark.parametrize(
    "command",
    [
        "composer require --dev phpunit/phpunit:^9",
        "cp phpunit.xml.dist phpunit.xml",
        "echo ::add-matcher::phpunit.json",
        "cp .rspec.ci .rspec",
        "bundle exec rake db:migrate",
        "cp ctest.log out",
    ],
)
def test_naming_a_runner_is_not_running_it(command):
    assert registry.role_of_command(command) is None


@pytest.mark.parametrize(
    ("path", "is_test"),
    [
        ("api/spec/support/login.rb", True),
        ("lib/spec/parser.rb", False),
        ("src/Bundle/Tests/Kernel.php", True),
        ("src/Latest.php", False),
        ("src/Shop.UnitTests/Builder.cs", True),
        ("src/Shop/Contest.cs", False),
        ("src/ParserTest.cpp", True),
        ("src/attest.c", False),
    ],
)
def test_tests_are_known_by_their_path(path, is_test):
    assert registry.is_named_as_test(path) == is_test


def test_the_replay_takes_new_source_files_from_cmakes_list_with_the_old_tests():
    old = b"add_library(a\n  a.c)\nadd_test(one one)\nadd_test(two two)\n"
    new = b"add_library(a\n  a.c b.c)\nadd_test(one one)\n"
    assert registry.MIXERS["CMakeLists.txt"](old, new) == new + b"add_test(two two)\n"


@settings(max_examples=1500)
@given(st.from_regex(registry.TESTS, alphabet=st.characters(codec="ascii")))
@pytest.mark.slow
def test_the_quick_look_at_a_path_passes_over_no_test(path):
    assert registry.is_named_as_test(path)
