"""The kinds of task. Every module here but `base` defines one, as `TASK`, and that is all that
planning, assignment, the page, recording and the export need."""

from importlib import import_module
from pkgutil import iter_modules

from annotate_app.errors import AnnotateError, suggest
from annotate_app.study.tasks.base import Task

TASKS: dict[str, Task] = {
    module.name: import_module(f"{__name__}.{module.name}").TASK
    for module in iter_modules(__path__)
    if module.name != "base"
}


def task_named(name: str) -> Task:
    if name not in TASKS:
        raise AnnotateError(f"--task {name}: no such task. {suggest(name, TASKS)}")
    return TASKS[name]
