"""Failures that a user can act on. The command line prints their text, without a traceback."""


class ThermwatchError(Exception):
    """Its message names the cause and the remedy in one or two lines."""

    exit_code = 1


class InputError(ThermwatchError):
    """A file, option or setting is wrong."""

    exit_code = 2


class GateRefusedError(ThermwatchError):
    """The accuracy gate refused a converted model."""

    exit_code = 3
