"""Client for the text message provider."""

import logging

import requests
from django.conf import settings

logger = logging.getLogger(__name__)


class SmsError(Exception):
    """The provider did not accept a message."""


def send(phone, text):
    if not settings.SMS_URL:
        logger.info("SMS_URL is not set, so this text was not sent: %s", text)
        return
    try:
        response = requests.post(
            settings.SMS_URL,
            json={"to": phone, "text": text},
            headers={"Authorization": f"Bearer {settings.SMS_TOKEN}"},
            timeout=5,
        )
    except requests.RequestException as error:
        raise SmsError(str(error)) from error
    if response.status_code >= 400:
        raise SmsError(f"The provider answered {response.status_code}.")
