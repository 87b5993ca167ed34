"""The one error that users are meant to see."""


class VerifyBotError(Exception):
    """We could not do the job. The message names the cause and the cure."""
