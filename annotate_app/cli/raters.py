"""The commands that let raters in, test them and leave them out."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from annotate_app.cli import common
from annotate_app.cli.common import main, open_study, say, study_argument
from annotate_app.errors import AnnotateError, count, listing
from annotate_app.web.address import DEFAULT_URL

if TYPE_CHECKING:
    from annotate_app.study.folder import StudyFolder

_base_url_option = click.option("--base-url", metavar="URL", help="Where raters reach the server.")
_languages_option = click.option(
    "--languages", metavar="CODE,...", help="Those they read, like en,zh.  [default: all]"
)


def _address(study: "StudyFolder", base_url: str | None) -> str:
    """Return the URL that raters' links start with: the option, study.yaml's, or the default."""
    from annotate_app.study.raters.invites import check_base_url

    return check_base_url(base_url or study.settings.base_url or DEFAULT_URL)


def _say_notes(notes: list[str]) -> None:
    """Print notes on standard error, which keeps them out of a file of links."""
    for note in notes:
        say(f"Note: {note}", err=True)


@main.command()
@study_argument
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@_base_url_option
@_languages_option
@click.option("--tasks", metavar="TASK,...", help="Those they do.  [default: all]")
def invite(
    folder: Path,
    names: tuple[str, ...],
    base_url: str | None,
    languages: str | None,
    tasks: str | None,
) -> None:
    """Print a personal link for each rater.

    A link cannot be shown again. Invite the same name for a new one to the same work.
    """
    from annotate_app.study.languages import codes
    from annotate_app.study.raters import invites, skipped_rounds

    study = open_study(folder)
    address = _address(study, base_url)
    language_codes = None if languages is None else codes(languages)
    task_names = None if tasks is None else tasks.casefold().replace(",", " ").split()
    tokens = invites.invite(study, names, languages=language_codes, tasks=task_names)
    for name, token in tokens.items():
        say(f"{name}\t{invites.link(address, token)}")
    _say_notes(skipped_rounds.after_invite(study, list(tokens)))


@main.command()
@study_argument
@click.argument("names", metavar="NAME...", nargs=-1)
@click.option("--owner", is_flag=True, help="End the owner's links. serve prints a new one.")
def revoke(folder: Path, names: tuple[str, ...], owner: bool) -> None:
    """End raters' links. Their ratings are kept, and their unfinished blocks go to others."""
    from annotate_app.study.raters import invites

    if not (names or owner):
        raise AnnotateError("Name the raters, or pass --owner.")
    study = open_study(folder)
    invites.revoke(study, names)
    revoked = list(names)
    if owner:
        invites.revoke_owner(study)
        revoked.append("the owner")
    say(f"Revoked the links of {listing(revoked)}.")


def _open_crowd(study: "StudyFolder", places: int, options: dict[str, Any]) -> None:
    """Make a crowd's link, and print it with its codes."""
    from annotate_app.study.languages import codes
    from annotate_app.study.raters import consent, crowds, skipped_rounds

    address = _address(study, options["base_url"])
    request = crowds.CrowdRequest(
        places=places,
        quota=options["prompts_each"],
        consent=consent.read_file(options["consent"]) if options["consent"] else "",
        languages=codes(options["languages"] or ""),
        code=options["code"],
        screen_out_code=options["screen_out_code"],
        no_consent_code=options["no_consent_code"],
        id_parameter=options["id_parameter"],
    )
    token, summary = crowds.open_crowd(study, request)
    for line in summary.code_lines():
        say(line)
    say(f"Study URL: {crowds.study_url(address, token, summary.options.id_parameter)}")
    with study.db.read() as session:
        _say_notes(skipped_rounds.on_crowds(session))


def _list_crowds(study: "StudyFolder") -> None:
    """Print each crowd link's number, places and codes."""
    from annotate_app.study.raters import crowds

    summaries = crowds.summaries(study)
    if not summaries:
        say("The study has no crowd link.")
    for summary in summaries:
        say(summary.sentence())
        for line in summary.code_lines():
            say(f"  {line}")


@main.command()
@study_argument
@click.option("--places", type=int, metavar="N", help="How many workers the link admits.")
@click.option(
    "--prompts-each", type=int, metavar="N", help="The most prompts that one worker gets."
)
@click.option(
    "--consent", type=common.PATH, metavar="FILE", help="A UTF-8 text for workers to agree to."
)
@click.option("--code", metavar="CODE", help="The completion code.  [default: a random one]")
@click.option("--screen-out-code", metavar="CODE", help="The code for failing qualification.")
@click.option("--no-consent-code", metavar="CODE", help="The code for declining consent.")
@click.option(
    "--id-parameter",
    metavar="NAME",
    help="The URL parameter with the worker's ID.  [default: PROLIFIC_PID or workerId]",
)
@_base_url_option
@_languages_option
@click.option("--list", "list_links", is_flag=True, help="Show each link's places and codes.")
@click.option("--set-places", type=int, metavar="N", help="Change an open link's places.")
@click.option("--link", type=int, metavar="NUMBER", help="The link that --set-places changes.")
@click.option("--close", is_flag=True, help="Admit no more workers through any open link.")
def crowd(
    folder: Path,
    places: int | None,
    list_links: bool,
    set_places: int | None,
    link: int | None,
    close: bool,
    **options: Any,
) -> None:
    """Print one open link for workers from Prolific or another platform.

    \b
    annotate-app crowd study --places 20 --prompts-each 10 --consent consent.txt
    """
    from annotate_app.study.raters import crowds

    actions = [places is not None, set_places is not None, list_links, close]
    if actions.count(True) != 1:
        raise AnnotateError(
            "Give either --places N, for a new link, or one of --set-places N, --list and --close."
        )
    if link is not None and set_places is None:
        raise AnnotateError("--link goes only with --set-places.")
    given = [name for name, value in options.items() if value is not None]
    if given and places is None and not close:
        flag = "--" + given[0].replace("_", "-")
        raise AnnotateError(f"{flag} goes only with --places, which makes a new link.")
    study = open_study(folder)
    if places is not None:
        _open_crowd(study, places, options)
    elif set_places is not None:
        say(crowds.set_places(study, set_places, link).sentence())
    elif list_links:
        _list_crowds(study)
    else:
        crowds.close_crowds(study)
        say("Closed. Workers who already have a place can still return to it.")


@main.command()
@study_argument
@click.argument("table", type=common.PATH)
def gold(folder: Path, table: Path) -> None:
    """Set the answers for practice, qualification and gold items.

    The table has prompt_id, system, criterion and score, and may have use and feedback.
    """
    from annotate_app.study.raters.gold_answers import set_gold

    summary = set_gold(open_study(folder), table)
    counts = [count(number, f"{use} image") for use, number in summary.images.items()]
    say(f"Set: {', '.join(counts) or 'none'}.")
    if summary.audited:
        say(
            f"Note: practice shows raters your answers on audited prompts ({listing(summary.audited)}), "
            "which may sway them there. Prompts of the train split avoid that."
        )
    for note in summary.notes:
        say(f"Note: {note}")


@main.command()
@study_argument
@click.argument("name")
@click.option("--reason", required=True, metavar="TEXT", help="Why. It goes into the report.")
def exclude(folder: Path, name: str, reason: str) -> None:
    """Leave a rater out of the results, and give their blocks to others."""
    from annotate_app.study.raters import exclusion

    freed = exclusion.exclude(open_study(folder), name, reason)
    say(f"Excluded {name} and freed {count(freed, 'finished block')}.")
    say(f"Undo it with: {shlex.join(['annotate-app', 'include', str(folder), name])}")


@main.command()
@study_argument
@click.argument("name")
@click.option("--reason", default="", metavar="TEXT", help="Why, for the record.")
def include(folder: Path, name: str, reason: str) -> None:
    """Undo an exclusion, or admit a rater who did not qualify."""
    from annotate_app.study.raters import exclusion

    restored = exclusion.include(open_study(folder), name, reason)
    say(f"Included {name}, with {count(restored, 'finished block')} back in the plan.")
