"""--help and its examples, the shell completion that is read from it, and the hand-over of `warpix batch`."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
COMPLETION = PROJECT / "Data/completion"


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


def entries(command, heading):
    """The lines of one part of a command's --help, without those that carry on another."""
    page = run(*command.split(), "--help", check=True).stdout
    return re.findall(r"^  (\S.*)", page.partition(f"{heading}:\n")[2].partition("\n\n")[0], re.M)


def commands_from(command):
    """`batch` is left out, as its page is Python's."""
    names = [line.split()[0] for line in entries(command, "Subcommands") if not line.startswith("batch")]
    return [command, *(inner for name in names for inner in commands_from(f"{command} {name}"))]


COMMANDS = commands_from("warpix")


def test_each_help_has_examples_that_run(folder, monkeypatch):
    monkeypatch.setenv("WARPIX_DEVICE", "native")
    assert "warpix filter mean" in COMMANDS
    examples = {}
    for command in *COMMANDS, "elastix", "transformix":
        lines = entries(command, "Examples")
        assert any(line.startswith(command) for line in lines), command
        examples |= dict.fromkeys(lines)
    for example in examples:
        done = run("bash", "-o", "pipefail", "-c", example)
        assert done.returncode == 0, example + "\n" + done.stdout + done.stderr


def completions(line):
    """What bash offers at the end of the line, with the kinds of path that it adds itself."""
    script = """source "$0"; compopt() { echo "<$2>"; }
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _warpix; printf '%s\n' "${COMPREPLY[@]}" """
    done = run("bash", "-c", script, COMPLETION / "warpix.bash", *line.split(" "))
    assert done.stderr == ""
    return set(done.stdout.split())


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("warpix reg", "register"),
        ("warpix b", "batch"),
        ("warpix batch jobs.csv --sched", "--scheduler"),
        ("warpix filter ", "mean gaussian convolve copy"),
        ("warpix filter mean --r", "--radius"),
        ("warpix register ", "<default>"),
        ("warpix register a b --profile ", "<default>"),
        ("warpix register a b --pre", "--preset"),
        ("warpix register a b --preset ", "translation rigid similarity affine bspline accurate"),
        ("warpix register a b --preset =", "translation rigid similarity affine bspline accurate"),
        ("warpix register a b --preset = r", "rigid"),
        ("warpix register a b -o ", "<dirnames>"),
        ("warpix register a b -p ", "<default>"),
        ("warpix register a b --threads ", ""),
        ("warpix transform export --inv", "--inverse"),
        ("warpix transform a --inverse ", "<default>"),
        ("warpix export a b --format ", "itk ants flirt lta niftyreg"),
        ("warpix devices --device ", "auto native gpu opencl-cpu"),
        ("elastix -f", "-f -fMask -fmeshA1 -fp"),
        ("elastix -f ", "<default>"),
        ("elastix -f a -out ", "<dirnames>"),
        ("elastix -loglevel ", "off error warning info"),
        ("transformix -def ", "all <default>"),
        ("transformix -jac ", "all"),
        ("/absent/warpix -", ""),
    ],
)
def test_bash_completes(line, expected):
    assert completions(line) == set(expected.split())


@pytest.mark.parametrize("command", COMMANDS)
def test_bash_offers_each_option_of_warpix(command):
    flags = {flag for line in entries(command, "Options") for flag in line.split()[0].split(",")}
    assert completions(f"{command} -") == flags


@pytest.mark.parametrize("program", ["elastix", "transformix"])
def test_bash_offers_the_flags_that_the_compatible_programs_know(program):
    """Their pages are written by hand, so the judge is their lists of flags."""
    source = "".join(
        (PROJECT / f"Apps/{name}.cpp").read_text() for name in (program.title(), "CompatibleProgram")
    )
    known = set(
        re.findall(r'"(.+?)"', "".join(re.findall(r"\.known(?: =|\.end\(\),) \{(.*?)\}", source, re.S)))
    )
    lone = {"--help", "--version", "--extended-version"}
    of_files = {"-fmeshA1", "-labels", "-mean", "-covariance"} if program == "elastix" else set()
    assert completions(f"{program} ") == (known - {"-ipp"}) | lone | of_files


@pytest.mark.parametrize(
    ("shell", "setup"),
    [
        ("bash --norc", "source share/bash-completion/completions/warpix"),
        ("zsh -f", "fpath+=$PWD/share/zsh/site-functions; autoload compinit; compinit -uD"),
    ],
    ids=["bash", "zsh"],
)
def test_the_tab_key_in_a_terminal(shell, setup, tmp_path):
    if not shutil.which("zsh"):
        pytest.skip("zsh, which also gives the terminal, is not installed.")
    for name, place in ("bash", "bash-completion/completions/warpix"), ("zsh", "zsh/site-functions/_warpix"):
        (tmp_path / "share" / place).parent.mkdir(parents=True)
        shutil.copy(COMPLETION / f"warpix.{name}", tmp_path / "share" / place)
    (tmp_path / "my scan.mha").touch()
    (tmp_path / "my folder").mkdir()
    # Ctrl-A goes back to the start of the line, which is then printed and not run.
    keys = "warpix reg\tmy\\ s\t--pres\tbs\t--device=nat\t-o my\t\x01printf '%s|' > typed "
    script = """zmodload zsh/zpty; zpty shell $1; zpty -w shell "$2; PS1=is\\\\ ready"
        zpty -r shell seen '*is ready*'; zpty -w shell $3$'\\x05; exit'; zpty -r shell"""
    environment = os.environ | {"TERM": "vt100", "HOME": str(tmp_path), "EDITOR": "", "VISUAL": ""}
    done = run("zsh", "-fc", script, "zsh", shell, setup, keys, cwd=tmp_path, env=environment, timeout=120)
    typed = (tmp_path / "typed").read_text().replace("/", "")
    assert typed == "warpix|register|my scan.mha|--preset|bspline|--device=native|-o|my folder|", done.stdout


def batch(*arguments, folder, **variables):
    environment = {"PATH": os.environ["PATH"], **{name: str(value) for name, value in variables.items()}}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(
        [shutil.which("warpix"), "batch", *arguments], cwd=folder, env=environment, **pipes
    )


def write_package(folder, code):
    (folder / "warpix").mkdir(parents=True)
    (folder / "warpix/__init__.py").touch()
    (folder / "warpix/batch.py").write_text(code)


def test_batch_becomes_python_with_its_arguments_untouched(tmp_path):
    facts = "[sys.argv[1:], os.getpid(), list(signal.pthread_sigmask(signal.SIG_BLOCK, []))]"
    write_package(tmp_path / "site", f"import json, os, signal, sys\nprint(json.dumps({facts}))\nsys.exit(7)")
    write_package(tmp_path, "print('from the working folder')")
    arguments = ["my $(jobs); *.csv", "", "--help", "--", "-o"]
    process = batch(*arguments, folder=tmp_path, WARPIX_PYTHON=sys.executable, PYTHONPATH=tmp_path / "site")
    assert json.loads(process.communicate()[0]) == [arguments, process.pid, []]
    assert process.returncode == 7


def test_batch_says_how_to_get_what_it_lacks(tmp_path):
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare", check=True)
    write_package(tmp_path, "")
    for variables, advice in (
        ({"PATH": tmp_path / "bare/bin"}, r"python3 lacks it[\s\S]*pip install"),
        ({"WARPIX_PYTHON": tmp_path / "absent"}, r"cannot start .*absent.*Set WARPIX_PYTHON"),
    ):
        process = batch("jobs.csv", folder=tmp_path, **variables)
        assert re.search(advice, process.communicate()[1])
        assert process.returncode == 1
