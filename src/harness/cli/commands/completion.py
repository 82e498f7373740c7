import click
from click.shell_completion import get_completion_class

from harness.cli import output


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, options and task ids.

    \b
      eval "$(harness completion bash)"    in ~/.bashrc; likewise for zsh
      harness completion fish > ~/.config/fish/completions/harness.fish
    """
    completion = get_completion_class(shell)
    assert completion
    script = completion(context.find_root().command, {}, "harness", "_HARNESS_COMPLETE").source()
    output.show({"script": script}, script)
