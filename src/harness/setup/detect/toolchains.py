"""Go, Rust, Maven and Gradle, whose own programs fetch dependencies and run the checks."""

import os
import re
import shutil
import sys

from harness.setup.detect.survey import Recipe, Survey

GOLANGCI_SETTINGS = r"\.golangci\.\w+"
GRADLE_FILES = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")
_MAVEN_FORMATTERS = {
    "spotless-maven": "spotless:check",
    "spring-javaformat-maven": "spring-javaformat:validate",
}


def go(project: Survey) -> Recipe | None:
    if not project.matching(r".*\.go"):
        return None
    foreign = project.matching(r"(.*/)?(vendor|testdata)/.*\.go")
    listed = "-Ev '(^|/)(vendor|testdata)/'" if foreign else "."
    tagged = project.runs(r"-tags[= ]['\"]?integration")
    golangci = project.matching(GOLANGCI_SETTINGS) and shutil.which("golangci-lint")
    gates = {
        "format": "" if sys.platform == "win32" else f"! gofmt -l . | grep {listed}",  # gofmt itself exits 0
        "lint": "golangci-lint run" if golangci else "go vet ./...",
        "test": "go test ./..." if project.matching(r".*_test\.go") else "",
        "build": f"go build -o {os.devnull} ./...",
        "integration": "go test -tags integration ./..." if tagged else "",
    }
    return Recipe(tool="go", source=["**/*.go"], gates=gates)


def rust(project: Survey) -> Recipe:
    manifest = project.text("Cargo.toml")
    members = " --workspace" if re.search(r"(?m)^\[workspace\]", manifest) else ""
    rustfmt, clippy = r"cargo.*\bfmt\b|rustfmt", "clippy"
    has_style = project.has("rustfmt.toml", ".rustfmt.toml")
    has_lints = project.has("clippy.toml", ".clippy.toml") or "lints.clippy" in manifest
    formats = project.enforces(rustfmt) if has_style else project.runs(rustfmt)
    lints = project.enforces(clippy) if has_lints else project.runs(clippy)
    strictly = " -- -D warnings" if project.runs(r"clippy.*(-D ?|--deny[= ])warnings") else ""
    gates = {
        "format": "cargo fmt --all --check" if formats else "",
        "lint": f"cargo clippy{members}{strictly}" if lints else "",
        "test": f"cargo test{members} --no-fail-fast",
    }
    return Recipe(tool="cargo", source=project.source((".rs",), "Cargo.toml"), gates=gates)


def maven(project: Survey) -> Recipe:
    program = f"{_wrapper(project, 'mvnw', 'mvn')} -B"
    # What is only managed, or only in a profile, is not part of the ordinary build.
    pom = re.sub(
        r"(?s)<!--.*?-->|<(profiles|pluginManagement|reporting)>.*?</\1>", "", project.text("pom.xml")
    )
    formatter = next((goal for plugin, goal in _MAVEN_FORMATTERS.items() if plugin in pom), "")
    checkstyle = re.search(r"(?s)maven-checkstyle-plugin((?!</plugin>|<executions>).)*<configLocation>", pom)
    gates = {
        "format": formatter and f"{program} {formatter}",
        "lint": f"{program} checkstyle:check" if checkstyle else "",
        "test": f"{program} test" if project.matching(r"(.*/)?src/test/.*") else "",
        "build": f"{program} package -DskipTests",
        "integration": f"{program} verify" if "maven-failsafe-plugin" in pom else "",
    }
    return Recipe(tool="maven", source=_jvm_source(project), gates=gates)


def gradle(project: Survey) -> Recipe | None:
    in_mobile_app = project.outer and project.outer.has("pubspec.yaml", "package.json")
    if project.has("pom.xml") or (in_mobile_app and project.root.name == "android"):
        return None  # a second build of the same code, or the shell that a mobile framework generates
    program = f"{_wrapper(project, 'gradlew', 'gradle')} --console=plain"
    scripts = re.sub(r"(?m)^\s*//.*", "", project.text(*project.matching(r"([^/]+/)?build\.gradle(\.kts)?")))

    def task(*choices: tuple[str, str]) -> str:
        return next((f"{program} {name}" for sign, name in choices if re.search(sign, scripts)), "")

    runner = "allTests" if project.matching(r"(.*/)?src/commonTest/.*") else "test"
    gates = {
        "format": task(("spotless", "spotlessCheck"), (r"gradle\.ktlint|plugins\.ktlint", "ktlintCheck")),
        "lint": task(("detekt", "detekt"), (r"\bcheckstyle\b", "checkstyleMain")),
        "test": f"{program} {runner}" if project.matching(r"(.*/)?src/(test|\w+Test)/.*") else "",
        "build": f"{program} assemble",
        "integration": task((r"\bintegrationTest\b", "integrationTest")),
    }
    return Recipe(tool="gradle", source=_jvm_source(project), gates=gates)


def _wrapper(project: Survey, wrapper: str, program: str) -> str:
    if not project.has(wrapper):
        return program
    if sys.platform == "win32":
        return wrapper
    return f"./{wrapper}" if os.access(project.root / wrapper, os.X_OK) else f"sh {wrapper}"


def _jvm_source(project: Survey) -> list[str]:
    layouts = {
        "src/main/**": "src/main/.*",
        "**/src/main/**": ".+/src/main/.*",
        "**/src/*Main/**": r"(.+/)?src/\w+Main/.*",
    }
    found = [pattern for pattern, paths in layouts.items() if project.matching(paths)]
    return found or project.source((".java", ".kt", ".scala", ".groovy"), "pom.xml")
