"""PHP, with Composer. A probe makes PHPUnit write JUnit XML and leave out files."""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from harness import files
from harness.ecosystems.ecosystem import PROBES, Ecosystem, Request, Runner, Site, folders_with
from harness.ecosystems.survey import Recipe, Survey, table

# Each is a gate, a package, the names of its settings, and the call of its program.
_CHECKERS = (
    ("format", "laravel/pint", r"pint\.json", "pint --test"),
    (
        "format",
        "friendsofphp/php-cs-fixer",
        r"\.php-cs-fixer(\.dist)?\.php",
        "php-cs-fixer fix --dry-run --diff",
    ),
    ("lint", "squizlabs/php_codesniffer", r"\.?phpcs\.xml(\.dist)?", "phpcs"),
    ("typecheck", "(php|lara)stan/(php|lara)stan", r"phpstan(\.dist)?\.neon(\.dist)?", "phpstan analyse"),
    ("typecheck", "vimeo/psalm", r"psalm\.xml(\.dist)?", "psalm"),
)


def _ask(request: Request) -> dict[str, str]:
    folder = request.reports / "php"
    files.write(folder / "harness.ini", f'auto_prepend_file="{(PROBES / "phpunit.php").as_posix()}"\n')
    # An empty entry stands for the folder that PHP reads by default.
    return {"PHP_INI_SCAN_DIR": f"{request.env.get('PHP_INI_SCAN_DIR', '')}{os.pathsep}{folder}"}


def _recipe(project: Survey) -> Recipe | None:
    if not (source := project.source((".php",), "composer.json")):
        return None
    manifest = project.data("composer.json")
    packages = " ".join([*table(manifest, "require"), *table(manifest, "require-dev")])
    programs = f"php {table(manifest, 'config').get('bin-dir', 'vendor/bin')}".rstrip("/")
    gates: dict[str, str] = {}
    for gate, package, settings, call in _CHECKERS:
        program = call.split()[0]
        is_called = program in str(manifest.get("scripts")) or project.enforces(program)
        if re.search(package, packages) and project.matching(settings) and is_called:
            gates.setdefault(gate, f"{programs}/{call}")
    if tests := project.tests((".php",)):
        folder = (
            "" if project.matching(r"phpunit(\.dist)?\.xml(\.dist)?") else f" {tests[0].partition('/')[0]}"
        )
        if "pestphp/pest" in packages:
            gates["test"] = f"{programs}/pest"
        elif re.search(r"phpunit/phpunit|phpunit-polyfills|orchestra/testbench|symfony/test-pack", packages):
            gates["test"] = f"{programs}/phpunit{folder}"
        elif "test" in table(manifest, "scripts"):
            gates["test"] = "composer test"
        elif not folder:
            gates["test"] = "phpunit"
    setup = "composer install --no-interaction --no-progress" if manifest else ""
    return Recipe(tool="php", source=source, setup=setup, gates=gates)


class Php(Ecosystem):
    code = (".php",)
    tests = r"[a-z0-9]Tests?\.php$|(^|/)Tests/.*\.php$|\.phpt$"
    runner_files = r"(^|/)phpunit(\.dist)?\.xml(\.dist)?$"
    manifests = r"composer\.json"
    runner_keys = {"composer.json": ("scripts", "autoload-dev")}
    commands = {"lint": r"\b(phpstan|psalm|phpcs|php-cs-fixer|pint)\b"}
    runners = (
        Runner(
            command=r"(?<!phpunit/)\b(phpunit(\.phar)?|paratest|bin/pest)(?![\w./-])"
            r"|\b(artisan|composer( run(-script)?)?) tests?\b",
            suites=r"[a-z0-9]Test\.php$",
            ask=_ask,
            may_leak=lambda old, new: True,  # one process loads them all
        ),
    )
    stop_early = ("composer",)
    by_products = r"vendor|\.phpunit(\.result)?\.cache|\.php-cs-fixer\.cache"
    offline = {"COMPOSER_DISABLE_NETWORK": "1"}

    def recipes(self, found: Survey) -> Iterable[tuple[str, Recipe | None]]:
        folders = found.projects(("composer.json", "phpunit.xml", "phpunit.xml.dist"), ("composer.lock",))
        return ((each, _recipe(found.within(each))) for each in folders)

    def dependency_folders(self, manifests: list[str]) -> dict[str, str]:
        return {f"{folder}vendor": "autoload.php" for folder in folders_with(manifests, "composer.json")}

    def packages_in(self, folder: Path) -> list[object]:
        return [files.stamp(folder / "composer" / name) for name in ("installed.json", "autoload_static.php")]

    def lend(self, folder: Path, place: str, site: Site) -> None:
        # PHP resolves links, so a linked autoloader would load the checkout's source.
        shutil.copytree(folder, site.folder / place, symlinks=True)

    def has_copy_of_source(self, site: Site) -> bool:
        """A class map lists the source's files as they were when it was made."""
        manifest = site.folder / "composer.json"
        return manifest.is_file() and b'"classmap' in manifest.read_bytes()
