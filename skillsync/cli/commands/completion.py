import click
from click.shell_completion import get_completion_class

# Click's own script needs bash 4.4, which macOS lacks, and loses `team:name` where bash splits it.
_BASH = r"""_skillsync_completion() {
    local words=() word glue= typed before= kind value i
    for ((i = 0; i <= COMP_CWORD; i++)); do
        word=${COMP_WORDS[i]}
        if [[ $word == [:=] || -n $glue ]]; then
            words[${#words[@]} - 1]+=$word
        else
            words+=("$word")
        fi
        [[ $word == [:=] ]] && glue=1 || glue=
    done
    typed=${words[${#words[@]} - 1]}
    [[ $COMP_WORDBREAKS == *:* ]] && before=${typed%"${typed##*:}"}
    COMPREPLY=()
    while IFS=, read -r kind value; do
        [[ $kind == plain ]] && COMPREPLY+=("${value#"$before"}")
    done <<<"$(env COMP_WORDS="${words[*]}" COMP_CWORD=$((${#words[@]} - 1)) \
        _SKILLSYNC_COMPLETE=bash_complete "$1" 2>/dev/null)"
    return 0
}
complete -o default -F _skillsync_completion skillsync"""


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(ctx: click.Context, shell: str) -> None:
    """Print a script that completes commands and skill names.

    For example, put `eval "$(skillsync completion bash)"` in ~/.bashrc.
    """
    if shell == "bash":
        click.echo(_BASH)
        return
    completer = get_completion_class(shell)
    assert completer is not None
    click.echo(completer(ctx.find_root().command, {}, "skillsync", "_SKILLSYNC_COMPLETE").source())
