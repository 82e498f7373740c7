"""Java and Kotlin, with Maven or Gradle. Both write JUnit XML unasked."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from harness.ecosystems.ecosystem import Ecosystem, Request, Response
from harness.ecosystems.survey import Recipe, Survey

_GRADLE_FILES = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")
_MAVEN_FORMATTERS = {
    "spotless-maven": "spotless:check",
    "spring-javaformat-maven": "spring-javaformat:validate",
}


class Jvm(Ecosystem):
    code = (".java", ".kt")
    tests = r"[a-z0-9](Tests?|IT)\.(java|kt|scala)$"
    manifests = r"pom\.xml|[^/]*\.gradle(\.kts)?|libs\.versions\.toml"
    commands = {
        "test": r"\b(mvnw?|gradlew?|sbt)\b[^&|;]* (test|verify|check|allTests)(?![\w:])",
        "build": r"\b(mvnw?|gradlew?|sbt)\b[^&|;]* (compile|assemble|-DskipTests)\b",
    }
    stop_early = ("mvn", "mvnw", "gradle", "gradlew")
    by_products = r"\.gradle"

    def recipes(self, found: Survey) -> Iterator[tuple[str, Recipe | None]]:
        yield from ((each, _maven(found.within(each))) for each in found.projects(("pom.xml",), ()))
        yield from (
            (each, _gradle(found.within(each))) for each in found.projects(_GRADLE_FILES, ("gradlew",))
        )

    def keep_going(self, request: Request, shell: Path) -> dict[str, str]:
        """Gradle still leaves out the tasks that depend on the one that failed."""
        return {"GRADLE_OPTS": f"{request.env.get('GRADLE_OPTS', '')} -Dorg.gradle.continue=true".strip()}

    def failed_steps(self, response: Response) -> Iterator[tuple[str, int]]:
        for block in response.printed.blocks():
            for task in re.findall(r"(?m)^Execution failed for task '(\S+)'", block):
                yield f"gradle {task}", 1


def _maven(project: Survey) -> Recipe:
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
    return Recipe(tool="maven", source=_source(project), gates=gates)


def _gradle(project: Survey) -> Recipe | None:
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
    return Recipe(tool="gradle", source=_source(project), gates=gates)


def _wrapper(project: Survey, wrapper: str, program: str) -> str:
    if not project.has(wrapper):
        return program
    return f"./{wrapper}" if os.access(project.root / wrapper, os.X_OK) else f"sh {wrapper}"


def _source(project: Survey) -> list[str]:
    layouts = {
        "src/main/**": "src/main/.*",
        "**/src/main/**": ".+/src/main/.*",
        "**/src/*Main/**": r"(.+/)?src/\w+Main/.*",
    }
    found = [pattern for pattern, paths in layouts.items() if project.matching(paths)]
    return found or project.source((".java", ".kt", ".scala", ".groovy"), "pom.xml")
