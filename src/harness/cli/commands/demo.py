import click

from harness import demo
from harness.cli import output


@click.command("demo")
def command() -> None:
    """Watch a scripted stand-in agent stray, bluff, be refused, and then do the work.

    It runs in a temporary repository, with the real commands and hooks, and needs no key or network.
    """
    landed = demo.play(lambda line: output.preface([line]))
    output.show({"state": "completed", "landed": landed}, "\nTo adopt your own repository: harness init")
