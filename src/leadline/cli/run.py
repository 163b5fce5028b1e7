"""`leadline run`: the study file's command, once for each trial."""

from argparse import Namespace

from leadline.cli.show import print_standing
from leadline.cli.study_file import StudyFile
from leadline.errors import InvalidValue, RunFailed, StorageError
from leadline.running.command import Command


def run(arguments: Namespace) -> None:
    """Starts or resumes the study, and prints how it ended."""
    file = StudyFile.read(arguments)
    if "command" not in file.keys:
        raise InvalidValue(
            f'{file.path} has no command. Add a line such as command = ["python", "train.py", "--lr={{lr}}"] above'
            " [space]. For experiments that people carry out, use `leadline suggest`."
        )
    try:
        command = Command(file.keys["command"], file.path.parent, file.space, file.goal, file.keys.get("read", {}))
    except InvalidValue as error:
        raise InvalidValue(f"{file.path}: {error}") from error
    with file.stored_study() as study:
        try:
            print(study.optimize(command, **file.run_options()).message)
        except StorageError as error:  # such as a full disk: the input was not to blame
            raise RunFailed(str(error)) from error
        print_standing(study)
